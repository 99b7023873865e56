"""Each function asks the Python libraries for one task's answer, and writes it as a case."""

import json
from functools import cache

import numpy as np
import torch
import transformers as tf
from PIL import Image, ImageDraw
from sentence_transformers import CrossEncoder, SentenceTransformer

TEXTS = [
    "A cat sits on the mat.",
    "",
    "Zoë 👩‍🚀 flew from São Paulo to Zürich with Marie Curie, for the Red Cross.",
    "東京は日本の首都です。 Привет, мир! مرحبا",
    "  I   hated\tevery minute, and would not watch it again.\n",
    "A typed [SEP] or </s> or <pad> is a token.",
    "The joiner cut a tenon, and it fitted the mortise. " * 14,
]
TOO_LONG = "Ships leave the harbour at dawn. " * 150


def write(folder, name, target, task, inputs, outputs, settings=None):
    case = {
        "Target": str(target) if str(target).startswith("/") else f"hf://{target}",
        "Task": task,
        "Settings": settings,
        "Inputs": inputs,
        "Outputs": {port: np.asarray(v).ravel().tolist() for port, v in outputs.items()},
        "Tolerance": 1e-3 if "image" in inputs else 1e-4,
    }
    (folder / f"{name}.case.json").write_text(json.dumps(case))


@cache
def pictures(folder):
    """Draws pictures of several sizes and formats, and returns their paths."""
    random, paths = np.random.default_rng(0), []
    for name, size, mode in [
        ("wide.jpg", (640, 427), "RGB"),
        ("tall.png", (150, 333), "RGB"),
        ("grey.jpg", (224, 224), "L"),
    ]:
        coarse = Image.fromarray(random.integers(0, 256, (5, 7, 3), dtype=np.uint8))
        picture = coarse.resize(size, Image.Resampling.BICUBIC)
        for x, y, radius, *colour in random.integers(5, 220, (12, 6)).tolist():
            ImageDraw.Draw(picture).circle((x, y), radius // 4, tuple(colour))
        picture.convert(mode).save(folder / name)
        paths.append(str(folder / name))
    return paths


def opened(paths):
    return [Image.open(path).convert("RGB") for path in paths]


def processor(target):
    return tf.AutoImageProcessor.from_pretrained(target, backend="pil")


def embed(folder, name, target, **settings):
    texts, model = [*TEXTS, TOO_LONG], SentenceTransformer(str(target), device="cpu").float()
    outputs = {"embedding": model.encode(texts, batch_size=1, **settings)}
    write(folder, name, target, "embed", {"text": texts}, outputs, {"truncate": True, **settings})


def embed_pictures(folder, name, target):
    paths, model = pictures(folder), tf.AutoModel.from_pretrained(target)
    pooled = model(**processor(target)(opened(paths), return_tensors="pt")).pooler_output
    write(folder, name, target, "embed", {"image": paths}, {"embedding": pooled})


def rerank(folder, name, target):
    query, texts = "Where does the cat sit?", [*TEXTS, TOO_LONG]
    scores = CrossEncoder(str(target), device="cpu").predict([(query, text) for text in texts])
    inputs = {"query": [query], "text": texts}
    write(folder, name, target, "", inputs, {"score": scores}, {"truncate": True})


def labelled(answers, labels):
    """Takes a list of labels and scores for each row, best first."""
    scores = [[dict(row)[label] for label in labels] for row in answers]
    return {"label": [row[0][0] for row in answers], "scores": scores}


def classify(folder, name, target):
    pipeline = tf.pipeline("text-classification", str(target), top_k=None)
    answers = [[(a["label"], a["score"]) for a in row] for row in pipeline(TEXTS, truncation=True)]
    outputs = labelled(answers, pipeline.model.config.id2label.values())
    write(folder, name, target, "", {"text": TEXTS}, outputs, {"truncate": True})


def classify_pictures(folder, name, target):
    paths, model = pictures(folder), tf.AutoModelForImageClassification.from_pretrained(target)
    scores = model(**processor(target)(opened(paths), return_tensors="pt")).logits.softmax(-1)
    best = [model.config.id2label[i] for i in scores.argmax(-1).tolist()]
    write(folder, name, target, "", {"image": paths}, {"label": best, "scores": scores})


def zero_shot(folder, name, target, **settings):
    texts, labels = [text for text in TEXTS if text], ["pets", "travel", "wood work"]
    found = tf.pipeline("zero-shot-classification", str(target))(texts, labels, **settings)
    outputs = labelled([list(zip(a["labels"], a["scores"], strict=True)) for a in found], labels)
    inputs = {"text": texts, "labels": labels}
    write(folder, name, target, "zero-shot", inputs, outputs, {"truncate": True, **settings})


def entities(folder, name, target):
    pipeline = tf.pipeline("token-classification", str(target), aggregation_strategy="first")
    found = [{"row": row, **e} for row, text in enumerate(TEXTS) for e in pipeline(text)]
    outputs = {port: [e[port] for e in found] for port in ["row", "start", "end", "score"]}
    outputs["label"] = [e["entity_group"] for e in found]
    write(folder, name, target, "", {"text": TEXTS}, outputs, {"truncate": True})


def best_span(window, start, end):
    """Returns the score and the characters of the likeliest span of at most 15 tokens."""
    inside = torch.tensor([text == 1 for text in window.sequence_ids])
    hidden = ~inside & (torch.arange(len(inside)) > 0)
    opens, closes = (x.masked_fill(hidden, -torch.inf).softmax(0) * inside for x in (start, end))
    scores = torch.outer(opens, closes).triu().tril(14)
    first, last = divmod(int(scores.argmax()), len(inside))
    return (
        float(scores.max()),
        window.word_to_chars(window.word_ids[first], 1)[0],
        window.word_to_chars(window.word_ids[last], 1)[1],
    )


def answer(folder, name, target):
    """transformers has dropped this pipeline, so its search over windows is spelled out here."""
    tokenizer = tf.AutoTokenizer.from_pretrained(target)
    model = tf.AutoModelForQuestionAnswering.from_pretrained(target)
    questions = ["Who flew with Zoë?", "What did the joiner cut?"]
    texts, spans = [TEXTS[2], TOO_LONG + "The joiner cut a tenon. " + TEXTS[0]], []
    for question, text in zip(questions, texts, strict=True):
        windows = tokenizer(
            question,
            text,
            truncation="only_second",
            max_length=384,
            stride=128,
            return_overflowing_tokens=True,
        )
        found = []
        for i, window in enumerate(windows.encodings):
            out = model(**{k: torch.tensor([windows[k][i]]) for k in tokenizer.model_input_names})
            found.append(best_span(window, out.start_logits[0], out.end_logits[0]))
        spans.append(max(found, key=lambda span: span[0]))
    outputs = dict(zip(["score", "start", "end"], zip(*spans, strict=True), strict=True))
    outputs["answer"] = [text[a:b] for text, (_, a, b) in zip(texts, spans, strict=True)]
    write(folder, name, target, "", {"question": questions, "text": texts}, outputs)
