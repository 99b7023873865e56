// Package chatter prints while it initialises, as some libraries do.
package chatter

import (
	"fmt"
	"os"
)

func init() { fmt.Printf("1|starting up\nwith %q, and no newline", os.Args[1:]) }
