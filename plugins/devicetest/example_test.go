package devicetest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-runtime/tenon/plugins/devicetest"
)

// This checks a plugin that has been built, and lists the checks that did not apply to it.
func ExampleCheck() {
	plugin := devicetest.Plugin{Path: "./tenon-device-acme", Options: map[string]string{"precision": "high"}}
	err := devicetest.Check(context.Background(), plugin, func(r devicetest.Result) {
		if r.Skipped != "" {
			fmt.Println(r.Name, r.Skipped)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
}
