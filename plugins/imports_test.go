package plugins

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheKitPullsInNeitherTheHostNorWazero(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("the go command is not on PATH")
	}
	imports, err := exec.Command("go", "list", "-deps", "./...").CombinedOutput()
	if err != nil || !strings.Contains(string(imports), "tenon/abi\n") {
		t.Fatalf("%v: %s", err, imports)
	}
	for _, unwanted := range []string{"tenon/host", "tenon/ops", "tenon/devices", "wazero"} {
		if strings.Contains(string(imports), unwanted) {
			t.Errorf("a plugin would link %s", unwanted)
		}
	}
}
