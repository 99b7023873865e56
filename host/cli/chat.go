package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
	"github.com/tenon-runtime/tenon/host/internal/text/chat"
	"github.com/tenon-runtime/tenon/host/task"
)

func (a *app) chatCommand() *cobra.Command {
	var system string
	command := &cobra.Command{
		Use:   "chat [TARGET]",
		Short: "Talk with a language model",
		Long: "Talk with a language model. On a terminal, Ctrl-C stops an answer, /clear starts anew, and Ctrl-D leaves.\n" +
			"If the input is a pipe or a file, each line is a message, whatever it says.",
		Example: "  tenon chat hf://HuggingFaceTB/SmolLM2-135M-Instruct --precision int4\n" +
			"  echo 'Name three trees.' | tenon chat ./my-model --system 'Be brief.' --set temperature=0",
		Args: cobra.MaximumNArgs(1),
	}
	command.Flags().StringVar(&system, "system", "", "begin with the system message `TEXT`")
	a.task.addSettingsTo(command)
	a.device.addTo(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		return a.withTarget(ctx, args, func(h *host.Host, _ host.Config, name string, options []host.LoadOption) error {
			model, err := task.NewGenerator(ctx, h, name, options...)
			if err != nil {
				return err
			}
			c := &conversation{model: model, out: a.stdout, notes: a.stderr, escapes: a.stdout.isTerminal()}
			if command.Flags().Changed("system") {
				c.start = []task.Message{{Role: "system", Content: system}}
			}
			if term.IsTerminal(int(os.Stdin.Fd())) && a.stdout.isTerminal() {
				err = onTerminal(ctx, a.stdout, func(k *keyboard) error { return c.talk(ctx, k) })
			} else {
				err = c.follow(ctx, os.Stdin)
			}
			if errors.Is(err, chat.ErrNoTemplate) {
				return fmt.Errorf("the model has no chat template: take one that is tuned for chat, or use `tenon run %s -i prompt=TEXT`", name)
			}
			return err
		})
	}
	return command
}

// conversation is a chat so far.
type conversation struct {
	model        *task.Generator
	start, turns []task.Message
	// out takes the answers, and notes what is said about them.
	out, notes io.Writer
	escapes    bool
}

// follow takes each line that is not blank as a message.
func (c *conversation) follow(ctx context.Context, input io.Reader) error {
	lines, pipe := io.Pipe() // A read of stdin cannot be cancelled.
	defer lines.Close()
	defer context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.Copy(pipe, input)
		pipe.CloseWithError(err)
	}()
	for line, err := range textfile.Lines(lines) {
		if err != nil {
			return labelled("the input", err)
		}
		if strings.TrimSpace(line) != "" {
			if err := c.reply(ctx, line); err != nil {
				return err
			}
		}
	}
	if c.turns == nil {
		return errors.New("the input has no message")
	}
	return nil
}

// talk takes messages from a person until they leave.
func (c *conversation) talk(ctx context.Context, k *keyboard) error {
	c.out, c.notes = k.screen, k.screen
	fmt.Fprintln(c.notes, "Ctrl-C stops an answer, /clear starts anew, and Ctrl-D leaves.")
	for {
		message, err := k.readMessage()
		switch command := strings.TrimSpace(message); {
		case errors.Is(err, io.EOF):
			fmt.Fprintln(c.out)
			return nil
		case err != nil:
			return err
		case command == "/clear":
			c.turns = nil
		case command != "":
			err = k.interruptibly(ctx, func(ctx context.Context) error { return c.reply(ctx, message) })
		}
		if errors.Is(err, host.ErrTooLong) {
			fmt.Fprintf(c.notes, "(%s; /clear starts anew)\n", printable(err.Error()))
		} else if err != nil {
			return err
		}
	}
}

// reply shows the answer to a message as it comes. One that the user stops stays in the conversation as far as it got.
func (c *conversation) reply(ctx context.Context, message string) error {
	asked := task.Message{Role: "user", Content: message}
	shown, clock := &answerWriter{w: c.out, escapes: c.escapes}, &tokenClock{start: time.Now()}
	var text strings.Builder
	var last task.Piece
	for piece, err := range c.model.Chat(ctx, slices.Concat(c.start, c.turns, []task.Message{asked})) {
		if errors.Is(context.Cause(ctx), errStopped) {
			break
		}
		if err == nil {
			err = shown.write(piece.Text)
		}
		if err != nil {
			shown.endLine()
			return err
		}
		clock.tick(piece)
		text.WriteString(piece.Text)
		last = piece
	}
	shown.finish(last.ToolCalls)
	c.turns = append(c.turns, asked, task.Message{Role: "assistant", Content: text.String(), ToolCalls: last.ToolCalls})
	ending := map[string]string{"": "; stopped", task.Length: "; " + endedForLength}[last.Reason]
	fmt.Fprintf(c.notes, "(%d tokens, the first after %.2f s, then %.1f a second%s)\n", last.Tokens, clock.first.Seconds(), clock.rate(), ending)
	return nil
}
