"""Models with a task, against their libraries' own results."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
import sentence_transformers as st
import torch
import transformers

from packcall.models import Batching, LoadError, TensorError, load

pytestmark = pytest.mark.slow

MINILM, ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
RERANKER, NER = "cross-encoder/ms-marco-MiniLM-L6-v2", "dslim/bert-base-NER"
GPT = "distilbert/distilgpt2"
TEXTS = ["Anna lives in Berlin.", "", " \n", "東京の天気 😀 Привет", "tea and jam " * 300, "a\0b"]
SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-5, rtol=1e-5, strict=True)


@pytest.fixture(scope="module")
def library():
    return st.SentenceTransformer(MINILM)


@pytest.mark.parametrize("name", [MINILM, ONNX])
def test_embed(library, name):
    expected = library.encode(TEXTS)
    with load(name, task="embed", batching=Batching()) as model, ThreadPoolExecutor(6) as pool:
        model.warm_up()
        assert_close(model(TEXTS), expected)
        assert_close(np.array(list(pool.map(model, TEXTS * 4))), np.tile(expected, (4, 1)))
        assert model([]).shape == (0, 384)
        assert model._current().batcher._merger.trust.merging
        for bad, message in [([None], "expected type string"), (["a\ud83d"], "not valid Unicode")]:
            with pytest.raises(TensorError, match=message):
                model(bad)
        model.replace(ONNX if name == MINILM else MINILM, prompt="query: ", max_length=8)
        assert_close(model("tea " * 9), library.encode("query: " + "tea " * 4))
        model.replace(name, normalize=False)
        assert_close(model(pa.array(["tea " * 9])), library.encode(["query: " + "tea " * 4]))


@pytest.mark.parametrize("mode", st.sentence_transformer.modules.Pooling.POOLING_MODES)
def test_an_onnx_folder_pools_as_it_declares(library, minilm_path, tmp_path, mode):
    pooling = st.sentence_transformer.modules.Pooling(384, mode)
    other = st.SentenceTransformer(modules=[library[0], pooling])
    other.save(str(tmp_path), create_model_card=False)
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").symlink_to(minilm_path)
    model = load(tmp_path, task="embed", runtime="onnx")
    np.testing.assert_allclose(model(TEXTS), other.encode(TEXTS), atol=2e-4)
    (tmp_path / "model.safetensors").unlink()
    (tmp_path / "modules.json").unlink()
    with pytest.raises(LoadError, match="give the options pooling"):
        load(tmp_path, task="embed")
    assert_close(load(tmp_path, task="embed", pooling=mode)(TEXTS), model(TEXTS))


def test_an_onnx_folder_cuts_its_vectors_and_keeps_case_as_it_declares(
    library, minilm_path, tmp_path
):
    library.save(str(tmp_path), create_model_card=False)
    (tmp_path / "model.onnx").symlink_to(minilm_path)
    for name, change in [
        ("config_sentence_transformers.json", {"truncate_dim": 32}),
        ("tokenizer_config.json", {"do_lower_case": False}),
    ]:
        (tmp_path / name).write_text(json.dumps(json.loads((tmp_path / name).read_text()) | change))
    for normalize in (False, True):
        expected = st.SentenceTransformer(str(tmp_path)).encode(
            TEXTS, normalize_embeddings=normalize
        )
        assert_close(
            load(tmp_path, task="embed", runtime="onnx", normalize=normalize)(TEXTS), expected
        )


def test_onnx_embeds_without_torch_and_then_offline(fresh_python):
    code = f"""
        import os, sys
        sys.modules["torch"] = sys.modules["transformers"] = None
        os.environ["HF_HUB_OFFLINE"] = sys.argv[1]
        from packcall.models import load
        print(load("{ONNX}", task="embed")("tea")[:3])
    """
    assert fresh_python(code, 0) == fresh_python(code, 1)


def test_rerank():
    pairs = [("Where does Anna live?", text) for text in TEXTS]
    expected = st.CrossEncoder(RERANKER).predict(pairs)
    model = load(RERANKER, task="rerank", batching=Batching())
    model.warm_up()
    assert_close(model(pairs[0][0], TEXTS), expected)
    assert_close(model(pairs), expected)
    assert model(*pairs[0]) == pytest.approx(expected[0], abs=1e-4)
    assert model("query", []).shape == (0,)


def test_a_pipeline_with_parameters_from_the_load_and_from_the_call():
    library = transformers.pipeline("ner", NER)
    model = load(NER, task="ner", aggregation_strategy="simple", batching=Batching())
    model.warm_up()
    expected = library(TEXTS, aggregation_strategy="simple")
    assert [entity["word"] for entity in expected[0]] == ["Anna", "Berlin"]
    with ThreadPoolExecutor(4) as pool:
        assert model(TEXTS) == list(pool.map(model, TEXTS)) == expected
    assert model(TEXTS[0], aggregation_strategy="none") == library(TEXTS[0])
    assert model([]) == []


def test_generation_is_a_stream_of_the_librarys_text():
    library = transformers.pipeline("text-generation", GPT, do_sample=False, max_new_tokens=12)
    model = load(
        GPT, task="text-generation", do_sample=False, max_new_tokens=12, batching=Batching()
    )
    model.warm_up()
    for prompt in ("The lighthouse keeper", "", "東京の天気"):
        pieces = list(model(prompt))
        assert "".join(pieces) == library(prompt, return_full_text=False)[0]["generated_text"]
        assert len(pieces) > 2
    assert list(model("Tea", return_full_text=False)) == list(model("Tea"))
    assert model("Tea", stream=False) == library("Tea")
    assert model(["Tea", "Jam"]) == library(["Tea", "Jam"])
    with pytest.raises(TensorError, match="give stream=False"):
        list(model("Tea", num_beams=2))
    with pytest.raises(IndexError):
        library("tea " * 1100)
    with pytest.raises(IndexError):
        list(model("tea " * 1100))

    steps = []
    module = model._current().session._pipeline.model
    module.register_forward_hook(lambda *_: steps.append(threading.current_thread()))
    stream = model("The lighthouse keeper", max_new_tokens=500)
    assert next(stream) and next(stream)
    stream.close()
    steps[0].join(60)
    assert (len(steps), steps[0].is_alive()) == (2, False)


def test_gpt2_takes_lists_and_gives_only_tensors():
    model = load(GPT)
    assert {k: v.shape for k, v in model.run({"input_ids": [[1, 2]]}).items()} == {
        "logits": (1, 2, 50257)
    }
    assert len(model.run({"input_ids": [[1, 2]], "use_cache": True})) == 2


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_takes_float32_images(tmp_path, dtype):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1])
    module = transformers.ResNetForImageClassification(config).to(dtype).eval()
    module.save_pretrained(tmp_path)
    image = torch.rand(1, 3, 8, 8)
    expected = module(image.to(dtype)).logits.float().tolist()
    assert load(tmp_path)(image.numpy()).astype("f4").tolist() == expected


def test_a_task_that_is_not_about_text(tmp_path):
    from PIL import Image

    config = transformers.ViTConfig(image_size=8, patch_size=4, **SMALL)
    transformers.ViTForImageClassification(config).save_pretrained(tmp_path)
    transformers.ViTImageProcessor(size=8).save_pretrained(tmp_path)
    Image.new("RGB", (9, 9), "red").save(file := str(tmp_path / "red.png"))
    expected = transformers.pipeline("image-classification", str(tmp_path))(file)
    model = load(tmp_path, task="image-classification")
    assert (model(file), model([file])) == (expected, [expected])


@pytest.fixture
def saved(tmp_path, library):
    def save(kind, labels=("no", "yes"), **options):
        names = {
            "id2label": dict(enumerate(labels)),
            "label2id": {k: i for i, k in enumerate(labels)},
        }
        kind(transformers.BertConfig(**SMALL, **names), **options).save_pretrained(tmp_path / "m")
        library.tokenizer.save_pretrained(tmp_path / "m")
        return tmp_path / "m"

    return save


@pytest.mark.parametrize(
    ("kind", "task", "parameters"),
    [
        ("BertForMaskedLM", "fill-mask", {"top_k": 2}),
        ("BertForSequenceClassification", "sentiment-analysis", {"top_k": None}),
        (
            "BertForSequenceClassification",
            "zero-shot-classification",
            {"candidate_labels": ["a", "b"]},
        ),
        ("BertModel", "feature-extraction", {}),
    ],
)
def test_each_text_has_one_row(saved, kind, task, parameters):
    folder, text = saved(getattr(transformers, kind), ("no", "entailment")), "tea and [MASK]"
    expected = transformers.pipeline(task, str(folder))([text, text], **parameters)
    model = load(folder, task=task, batching=Batching())
    model.warm_up()
    assert [model([text] * n, **parameters) for n in (1, 2)] == [expected[:1], expected]


def test_classification_takes_pairs(saved):
    folder = saved(transformers.BertForSequenceClassification)
    pairs = [{"text": "green tea", "text_pair": second} for second in ("a drink", "a red car")]
    expected = transformers.pipeline("text-classification", folder)(pairs)
    model = load(folder, task="text-classification")
    assert model(pairs) == expected != model([pair["text"] for pair in pairs])
    assert model(texts=pairs[0]) == model(pairs[0])["results"] == expected[0]
    assert model([{"text": "green tea", "textPair": "a drink"}]) == expected[:1]


@pytest.mark.parametrize(
    ("kind", "task", "message"),
    [
        ("BertModel", "text-classification", "no weights for 'classifier.bias'"),
        ("BertModel", "rerank", "no weights for 'classifier.bias'"),
        ("BertForSequenceClassification", "ner", "needs a BertForTokenClassification"),
        ("BertForSequenceClassification", "embed", "holds a classifier or a reranker"),
        ("BertForTokenClassification", "embed", "holds a BertForTokenClassification"),
        ("BertForSequenceClassification", "rerank", "gives 2 scores"),
        ("BertForSequenceClassification", "zero-shot-classification", "no label 'entailment'"),
        ("BertModel", "image-classification", "cannot do"),
        ("BertModel", "embeds", "did you mean 'embed'"),
    ],
)
def test_a_model_for_another_task_is_refused(saved, kind, task, message):
    with pytest.raises(LoadError, match=message):
        load(saved(getattr(transformers, kind)), task=task)


@pytest.mark.parametrize("task", [None, "embed", "feature-extraction"])
def test_an_unknown_class_and_missing_weights_are_refused(saved, task):
    folder = saved(transformers.BertModel)
    config = json.loads((folder / "config.json").read_text())
    for change, message in [
        ({"architectures": ["Mine"]}, "its class is Mine"),
        ({"model_type": "mine"}, "does not know the model"),
        ({"num_hidden_layers": 2}, r"no weights for 'encoder\.layer\.1"),
    ]:
        (folder / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(LoadError, match=message):
            load(folder, **({"task": task} if task else {}))


def test_what_was_never_saved_is_not_made_up(saved, tmp_path):
    folder = saved(transformers.BertModel, add_pooling_layer=False)
    assert list(load(folder).run({"input_ids": [[1]]})) == ["last_hidden_state"]
    bare = shutil.copytree(folder, tmp_path / "bare", ignore=shutil.ignore_patterns("*token*"))
    for task in ("embed", "feature-extraction"):
        with pytest.raises(LoadError, match="has no tokenizer"):
            load(bare, task=task)


@pytest.mark.parametrize("workers", [0, 1])
def test_from_java(from_java, workers):
    assert from_java(workers) == ["384", "true", "closed", "[logits]", "[ four, ,,  five]", "LOC"]
