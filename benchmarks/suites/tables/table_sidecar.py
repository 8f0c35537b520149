"""The HTTP sidecar, with a route that passes JSON rows through pandas."""

import orjson
import pandas as pd
import sidecar
import table_work


def _rows(body: bytes) -> bytes:
    return orjson.dumps(table_work.frame(pd.DataFrame(orjson.loads(body))).to_dict("records"))


if __name__ == "__main__":
    sidecar.ROUTES["/rows"] = _rows
    sidecar.main()
