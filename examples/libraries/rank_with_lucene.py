"""Lucene finds documents, and a Python function scores them by what only Python knows."""

from collections.abc import Callable
from typing import Any

import packcall
from packcall import implement, java_class

packcall.start_jvm(maven=["org.apache.lucene:lucene-queries:9.12.3"])

TITLES = ["green tea", "black tea", "tea pot", "coffee"]
CLICKS = {"green tea": 3, "black tea": 40, "tea pot": 12, "coffee": 99}


def lucene(name: str) -> Any:
    """Gives one of Lucene's classes."""
    return java_class(f"org.apache.lucene.{name}")


class TitleValues:
    """The abstract class DoubleValues: a cursor over one segment's documents."""

    def __init__(self, fields: Any, score: Callable[[str], float]) -> None:
        self.fields, self.score, self.title = fields, score, ""

    def advance_exact(self, document: int) -> bool:
        """Moves to a document."""
        self.title = self.fields.document(document).get("title")
        return True

    def double_value(self) -> float:
        """Scores that document."""
        return self.score(self.title)


class TitleSource:
    """The abstract class DoubleValuesSource. Python's str, == and hash stand for Java's."""

    needs_scores = False

    def __init__(self, score: Callable[[str], float]) -> None:
        self.score = score

    def get_values(self, segment: Any, _scores: Any) -> Any:
        """Gives a cursor over a segment."""
        values = TitleValues(segment.reader().storedFields(), self.score)
        return implement(lucene("search.DoubleValues"), values)

    def is_cacheable(self, _segment: Any) -> bool:
        """The function may answer otherwise next time."""
        return False

    def rewrite(self, _searcher: Any) -> "TitleSource":
        """There is nothing to simplify."""
        return self


def main() -> None:
    """Prints the titles with "tea", the most clicked first."""
    with lucene("store.ByteBuffersDirectory")() as index:
        with lucene("index.IndexWriter")(index, lucene("index.IndexWriterConfig")()) as writer:
            stored = lucene("document.Field.Store").YES
            for title in TITLES:
                writer.addDocument([lucene("document.TextField")("title", title, stored)])
        with lucene("index.DirectoryReader").open(index) as reader:
            query = lucene("queries.function.FunctionScoreQuery")(
                lucene("search.TermQuery")(lucene("index.Term")("title", "tea")),
                implement(lucene("search.DoubleValuesSource"), TitleSource(CLICKS.__getitem__)),
            )
            for hit in lucene("search.IndexSearcher")(reader).search(query, 10).scoreDocs:
                print(f"{reader.storedFields().document(hit.doc).get('title')}: {hit.score:g}")


if __name__ == "__main__":
    main()
