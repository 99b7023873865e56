package shm

import (
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A device in another language has only the page to go by.
func TestTheProtocolPageStatesTheRealOffsets(t *testing.T) {
	page, err := os.ReadFile("../../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	stated := map[string][2]int{}
	for _, row := range regexp.MustCompile("(?m)^\\| (\\d+) \\| (\\d+) \\| `([\\w.]+)` \\|").FindAllStringSubmatch(string(page), -1) {
		offset, _ := strconv.Atoi(row[1])
		size, _ := strconv.Atoi(row[2])
		stated[strings.ToLower(strings.ReplaceAll(row[3], "_", ""))] = [2]int{offset, size}
	}
	actual := map[string][2]int{}
	listFields(actual, reflect.TypeFor[ring](), "", 0)
	listFields(actual, reflect.TypeFor[Command](), "command.", 0)
	listFields(actual, reflect.TypeFor[Pulse](), "pulse.", 0)
	if !reflect.DeepEqual(stated, actual) {
		t.Errorf("the page has the offsets and sizes\n%v\nand the code has\n%v", stated, actual)
	}
}

func listFields(list map[string][2]int, kind reflect.Type, prefix string, base int) {
	for field := range kind.Fields() {
		name, offset := prefix+strings.ToLower(field.Name), base+int(field.Offset)
		if field.Type == reflect.TypeFor[bell]() {
			listFields(list, field.Type, name+".", offset)
		} else if field.Name != "_" {
			list[name] = [2]int{offset, int(field.Type.Size())}
		}
	}
}

func TestADeviceLearnsOfADiscardWithTheNextCommand(t *testing.T) {
	if !CanDiscard() {
		t.Skip("this system cannot discard pages")
	}
	host, pool := must(NewSubmitter()), must(New(os.Getpagesize()))
	defer host.Close()
	defer pool.Close()
	device := must(NewExecutor(host.Segment()))
	discardsAfter := func(size int) uint64 {
		must(0, pool.Discard(0, size))
		host.Submit(Command{})
		return device.Discards()
	}
	if before := discardsAfter(0); discardsAfter(1) != before || discardsAfter(os.Getpagesize()) == before {
		t.Error("want the count to change for a whole page, and not for less")
	}
}
