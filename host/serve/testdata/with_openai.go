// This program uses the server of .ci/clients.sh through OpenAI's Go SDK, which finds it by OPENAI_BASE_URL.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/openai/openai-go/v3"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func expect(holds bool, got any) {
	if !holds {
		log.Fatalf("got %+v", got)
	}
}

func main() {
	log.SetFlags(log.Lshortfile)
	ctx, client := context.Background(), openai.NewClient()
	models := must(client.Models.List(ctx))
	expect(len(models.Data) > 0, models)

	embed := openai.EmbeddingNewParams{Model: "all-MiniLM-L6-v2", Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: []string{"a", "b"}}}
	vectors := must(client.Embeddings.New(ctx, embed))
	expect(len(vectors.Data) == 2 && len(vectors.Data[1].Embedding) == 384 && vectors.Usage.PromptTokens == 6, vectors.Usage)
	embed.Model = "absent"
	_, err := client.Embeddings.New(ctx, embed)
	var refusal *openai.Error
	expect(errors.As(err, &refusal) && refusal.Code == "model_not_found", err)

	ask := openai.ChatCompletionNewParams{
		Model: "SmolLM2-135M-Instruct", Temperature: openai.Float(0), MaxCompletionTokens: openai.Int(12),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("What is the capital of France?")},
	}
	whole := must(client.Chat.Completions.New(ctx, ask)).Choices[0].Message
	var streamed openai.ChatCompletionAccumulator
	stream := client.Chat.Completions.NewStreaming(ctx, ask)
	for stream.Next() {
		expect(streamed.AddChunk(stream.Current()), stream.Current())
	}
	must(0, stream.Err())
	expect(strings.Contains(whole.Content, "Paris") && streamed.Choices[0].Message.Content == whole.Content, streamed.Choices)
	ask.Messages, ask.MaxCompletionTokens = append(ask.Messages, whole.ToParam(), openai.UserMessage("And of Italy?")), openai.Int(1)
	must(client.Chat.Completions.New(ctx, ask))

	heard := must(client.Audio.Transcriptions.New(ctx, openai.AudioTranscriptionNewParams{Model: "whisper-tiny", File: must(os.Open("speech.wav"))}))
	expect(strings.Contains(heard.Text, "Hello"), heard.Text)
	fmt.Println("pass  OpenAI's Go SDK")
}
