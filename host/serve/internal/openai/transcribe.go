package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/sound"
	"github.com/tenon-runtime/tenon/host/serve/internal/inference"
	"github.com/tenon-runtime/tenon/host/serve/internal/tasks"
	"github.com/tenon-runtime/tenon/host/task"
)

// transcript is the answer for one recording.
type transcript struct {
	segments []task.Segment
	length   time.Duration
}

func translate(c *tasks.Call) (any, error) {
	c.Settings["task"] = "translate"
	return transcribe(c)
}

func transcribe(c *tasks.Call) (any, error) {
	audio, err := readForm(c)
	if err == nil {
		err = c.Choose("", "transcribe")
	}
	if err != nil {
		return nil, err
	}
	format, streaming := c.Choice("response_format", "json", "text", "verbose_json", "srt", "vtt"), c.Choice("stream", "false", "true") == "true"
	c.Choice("timestamp_granularities", "segment")
	if c.Settings["task"] != nil { // The route has chosen it.
		c.Choice("task", "translate")
	}
	if format != "json" && format != "text" {
		c.Settings["timestamps"] = c.Choice("timestamps", "true")
		if streaming {
			c.Fail("stream", "it goes only with the response_format json or text")
		}
	}
	var t transcript
	err = c.Run(1, []string{c.Peek("prompt")}, func(ctx context.Context, options ...host.RunOption) error {
		if recording, err := sound.Open(ctx, string(audio)); err == nil { // If not, the run says why.
			t.length = time.Duration(recording.Length(1000)) * time.Millisecond
		}
		for segment, err := range task.Wrap[task.Transcriber](c.Model.Loaded).Transcribe(ctx, audio, options...) {
			segment.Start, segment.End = min(segment.Start, t.length), min(segment.End, t.length) // The model hears silence after the end.
			if len(t.segments) == 0 {
				segment.Text = strings.TrimLeft(segment.Text, " ")
			}
			if t.segments = append(t.segments, segment); err == nil && streaming {
				err = c.Send(object{"type": "transcript.text.delta", "delta": segment.Text})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && streaming {
		return nil, c.Send(object{"type": "transcript.text.done", "text": t.text(), "finish_reason": t.reason()})
	} else if err == nil {
		c.SetHeader("Tenon-Finish-Reason", t.reason()) // Text and subtitles have no other place for it.
	}
	return t.as(format), err
}

// readForm gives the call the form's fields, and returns its file. Nothing goes to disk.
func readForm(c *tasks.Call) (audio []byte, err error) {
	const mostParts, longestField = 64, 16 << 10
	form, err := c.Request.MultipartReader()
	if err != nil {
		return nil, inference.Invalid("expected a body of multipart/form-data, with the recording as file")
	}
	fields := map[string][]string{}
	for parts := 0; parts <= mostParts; parts++ {
		var data []byte
		part, err := form.NextPart()
		if err == nil {
			data, err = io.ReadAll(part)
		} else if errors.Is(err, io.EOF) && audio == nil {
			c.Fail("file", "it is missing")
			return nil, c.Err()
		} else if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, c.Request.Body) // Only then does net/http notice a client that hangs up.
			return audio, err
		}
		if known, isStatus := status.FromError(err); !isStatus {
			return nil, inference.Invalid("the form cannot be read: %v", err)
		} else if err != nil {
			return nil, known.Err()
		}
		if name := strings.TrimSuffix(part.FormName(), "[]"); name == "file" && audio == nil {
			audio = data
		} else if name == "file" {
			c.Fail("file", "expected one, got several")
		} else if len(data) > longestField { // As JSON it can be six times as long, and is made again for each repeat.
			c.Fail(name, "expected at most %d bytes, got %d; the recording goes in the field file", longestField, len(data))
		} else if len(data) > 0 {
			fields[name] = append(fields[name], string(data))
			c.Give(name, fields[name])
		}
	}
	return nil, inference.Invalid("the form has more than %d parts", mostParts)
}

func (t transcript) text() string {
	var text strings.Builder
	for _, s := range t.segments {
		text.WriteString(s.Text)
	}
	return strings.TrimSpace(text.String())
}

func (t transcript) reason() string {
	if slices.ContainsFunc(t.segments, func(s task.Segment) bool { return s.Truncated }) {
		return task.Length
	}
	return task.Stop
}

func (t transcript) as(format string) any {
	const plain = "text/plain; charset=utf-8"
	switch format {
	case "text":
		return tasks.Text{ContentType: plain, Body: t.text() + "\n"}
	case "srt":
		return tasks.Text{ContentType: plain, Body: t.cues("15:04:05,000", strings.NewReplacer("-->", "->"))}
	case "vtt":
		escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
		return tasks.Text{ContentType: "text/vtt; charset=utf-8", Body: "WEBVTT\n\n" + t.cues("15:04:05.000", escape)}
	}
	seconds := float64(t.length.Milliseconds()) / 1000
	reply := object{"text": t.text(), "finish_reason": t.reason(), "usage": object{"type": "duration", "seconds": seconds}}
	segments, language := make([]object, len(t.segments)), ""
	for i, s := range t.segments {
		segments[i], language = object{"id": i, "start": s.Start.Seconds(), "end": s.End.Seconds(), "text": s.Text}, cmp.Or(language, s.Language)
	}
	if format == "verbose_json" {
		reply["duration"], reply["language"], reply["segments"] = seconds, language, segments
	}
	return reply
}

// cues writes subtitles. Each text is one line, since a blank one would end its cue.
func (t transcript) cues(layout string, escape *strings.Replacer) string {
	var cues strings.Builder
	clock := func(d time.Duration) string { return time.Time{}.Add(d).Format(layout) } // A recording is shorter than a day.
	number := 0
	for _, s := range t.segments {
		if text := strings.Join(strings.Fields(s.Text), " "); text != "" {
			number++
			fmt.Fprintf(&cues, "%d\n%s --> %s\n%s\n\n", number, clock(s.Start), clock(s.End), escape.Replace(text))
		}
	}
	return cues.String()
}
