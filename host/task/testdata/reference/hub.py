"""Checkpoints from the hub, by their names."""

import cases

CHECKPOINTS = [
    (cases.embed, "sentence-transformers/all-MiniLM-L6-v2"),
    (cases.embed, "sentence-transformers/all-mpnet-base-v2"),
    (cases.embed, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
    (cases.embed, "intfloat/e5-small-v2"),
    (cases.rerank, "cross-encoder/ms-marco-MiniLM-L6-v2"),
    (cases.classify, "distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
    (cases.answer, "distilbert/distilbert-base-cased-distilled-squad"),
    (cases.entities, "dslim/bert-base-NER"),
    (cases.classify_pictures, "google/vit-base-patch16-224"),
    (cases.embed_pictures, "facebook/dinov2-small"),
    (cases.classify_pictures, "microsoft/resnet-50"),
]


def write(folder):
    for case, name in CHECKPOINTS:
        case(folder, name.split("/")[1], name)
