"""Uses the server of .ci/clients.sh through stock Python clients. The argument is its URL."""

import json
import os
import sys
import unittest
from pathlib import Path
from typing import Any, Literal

import cohere
import numpy as np
import openai
from huggingface_hub import InferenceClient
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from pydantic import BaseModel

URL, TOKEN = sys.argv.pop(1), os.environ["TOKEN"]
os.environ.update(OPENAI_BASE_URL=f"{URL}/v1", OPENAI_API_BASE=f"{URL}/v1", OPENAI_API_KEY=TOKEN)
CHAT, EMBED = "HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2"
QUESTION = "What is the capital of France?"
ASK: dict[str, Any] = {"messages": [{"role": "user", "content": QUESTION}], "temperature": 0}
TEXTS = ["A cat sleeps.", "A kitten naps.", "The train is late."]
SPEECH = Path("speech.wav")
client = openai.OpenAI(max_retries=0)


class Capital(BaseModel):
    """Names a capital."""

    city: Literal["Paris", "Rome"]


def vectors() -> np.ndarray[Any, Any]:
    reply = client.embeddings.create(model=EMBED, input=TEXTS, encoding_format="float")
    return np.array([item.embedding for item in reply.data])


class OpenAI(unittest.TestCase):
    def test_models(self) -> None:
        self.assertLessEqual({CHAT, "all-MiniLM-L6-v2"}, {m.id for m in client.models.list()})
        self.assertEqual(client.models.retrieve(EMBED).id, EMBED)

    def test_embeddings(self) -> None:
        reply = client.embeddings.create(model=EMBED, input=TEXTS)
        cat, kitten, train = got = np.array([item.embedding for item in reply.data])
        np.testing.assert_allclose(got, vectors(), atol=1e-6)
        self.assertGreater(cat @ kitten, cat @ train + 0.3)
        short = client.embeddings.create(model=EMBED, input="Hello", dimensions=8)
        self.assertEqual((len(short.data[0].embedding), short.usage.prompt_tokens), (8, 3))

    def test_errors(self) -> None:
        with self.assertRaisesRegex(openai.BadRequestError, "check_embedding_ctx_length=False"):
            client.embeddings.create(model=EMBED, input=[[9906, 1917]])
        with self.assertRaises(openai.BadRequestError) as long:
            client.embeddings.create(model=EMBED, input="word " * 300)
        self.assertEqual(long.exception.code, "context_length_exceeded")
        self.assertRaises(openai.NotFoundError, client.chat.completions.create, model="o", **ASK)
        self.assertRaises(openai.AuthenticationError, openai.OpenAI(api_key="wrong").models.list)

    def test_completions(self) -> None:
        ask: dict[str, Any] = {"model": CHAT, "prompt": "1, 2, 3,", "temperature": 0, "stop": "6"}
        (choice,) = client.completions.create(**ask, logprobs=1).choices
        self.assertEqual((choice.text, choice.finish_reason), (" 4, 5, ", "stop"))
        self.assertEqual(choice.logprobs.tokens[:2], [" ", "4"])
        chunks = client.completions.create(**ask, stream=True)
        self.assertEqual("".join(chunk.choices[0].text for chunk in chunks), choice.text)

    def test_chat_whole_and_streamed(self) -> None:
        ask: dict[str, Any] = {"model": CHAT, "max_tokens": 12, "n": 2, "logprobs": True, **ASK}
        whole = client.chat.completions.create(**ask)
        with client.chat.completions.stream(**ask, stream_options={"include_usage": True}) as s:
            streamed = s.get_final_completion()
        self.assertEqual((len(whole.choices), whole.usage), (2, streamed.usage))
        for a, b in zip(whole.choices, streamed.choices, strict=True):
            self.assertIn("Paris", a.message.content)
            self.assertEqual(a.message.content, b.message.content)
            self.assertEqual(len(a.logprobs.content), len(b.logprobs.content))

    def test_structured_output(self) -> None:
        reply = client.chat.completions.parse(model=CHAT, response_format=Capital, **ASK)
        self.assertIsInstance(reply.choices[0].message.parsed, Capital)

    def test_tool_calls(self) -> None:
        ask: dict[str, Any] = {"model": "tools", "tools": [openai.pydantic_function_tool(Capital)]}
        with client.chat.completions.stream(**ask, tool_choice="required", **ASK) as s:
            message = s.get_final_completion().choices[0].message
        call = message.tool_calls[0]
        self.assertIsInstance(call.function.parsed_arguments, Capital)
        result = {"role": "tool", "tool_call_id": call.id, "content": "Paris"}
        messages = [*ASK["messages"], message, result]
        reply = client.chat.completions.create(**ask, messages=messages, max_tokens=2)
        self.assertEqual(reply.choices[0].message.role, "assistant")

    def test_transcriptions(self) -> None:
        hear, ask = client.audio.transcriptions.create, {"model": "whisper-tiny", "file": SPEECH}
        self.assertIn("how are you", hear(**ask).text.lower())
        self.assertRegex(hear(**ask, response_format="srt"), r"^1\n00:00:00,000 --> .*\nHello")


class LangChain(unittest.TestCase):
    def test_chat(self) -> None:
        chat = ChatOpenAI(model=CHAT, temperature=0, max_tokens=12)
        answer = chat.invoke(QUESTION)
        self.assertIn("Paris", answer.content)
        self.assertEqual("".join(chunk.content for chunk in chat.stream(QUESTION)), answer.content)

    def test_tools_and_structured_output(self) -> None:
        chat = ChatOpenAI(model="tools", temperature=0)
        answer = chat.bind_tools([Capital], tool_choice="Capital").invoke(QUESTION)
        self.assertEqual(answer.tool_calls[0]["name"], "Capital")
        structured = ChatOpenAI(model=CHAT, temperature=0).with_structured_output(Capital)
        self.assertIsInstance(structured.invoke(QUESTION), Capital)

    def test_embeddings(self) -> None:
        embeddings = OpenAIEmbeddings(model=EMBED, check_embedding_ctx_length=False)
        np.testing.assert_allclose(embeddings.embed_documents(TEXTS), vectors(), atol=1e-5)


class HuggingFace(unittest.TestCase):
    def at(self, path: str = "") -> InferenceClient:
        return InferenceClient(URL + path, token=TOKEN)

    def test_embeddings(self) -> None:
        want = vectors()
        for path in "", "/embed":
            np.testing.assert_allclose(self.at(path).feature_extraction(TEXTS), want, atol=1e-5)
        cosines = self.at().sentence_similarity(TEXTS[0], TEXTS[1:])
        np.testing.assert_allclose(cosines, want[1:] @ want[0], atol=1e-5)
        endpoint = InferenceClient(URL, token=TOKEN, provider="hf-inference")
        self.assertEqual(endpoint.get_endpoint_info()["model_id"], EMBED)
        self.assertTrue(endpoint.health_check())

    def test_other_tasks(self) -> None:
        best, _ = self.at("/?model=sentiment").text_classification("I love it.")
        self.assertEqual(best.label, "POSITIVE")
        (place,) = self.at("/?model=names").token_classification("🙂 I live in Berlin.")
        self.assertEqual((place.entity_group, place.word, place.start), ("LOC", "Berlin", 12))
        self.assertIn("Hello", self.at().automatic_speech_recognition(SPEECH).text)

    def test_chat(self) -> None:
        chunks = self.at().chat_completion(**ASK, model=CHAT, max_tokens=12, stream=True)
        self.assertIn("Paris", "".join(chunk.choices[0].delta.content for chunk in chunks))
        schema = {"name": "capital", "schema": Capital.model_json_schema()}
        reply = self.at(f"/?model={CHAT}").chat_completion(
            **ASK, response_format={"type": "json_schema", "json_schema": schema}
        )
        self.assertIn("city", json.loads(reply.choices[0].message.content))


class Cohere(unittest.TestCase):
    def test_both_versions_rerank(self) -> None:
        documents = ["Rome is in Italy.", "Paris is the capital of France.", "It rains."]
        for version in cohere.Client, cohere.ClientV2:
            (best,) = (
                version(TOKEN, base_url=URL)
                .rerank(model="ms-marco-MiniLM-L6-v2", query=QUESTION, documents=documents, top_n=1)
                .results
            )
            self.assertEqual(best.index, 1)
            self.assertTrue(0.9 < best.relevance_score <= 1)


if __name__ == "__main__":
    unittest.main(warnings="ignore")
