package client

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
)

// copyChecked copies an executable, and fails unless what it copied has the digest.
func copyChecked(to io.Writer, path, digest string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, hash), file); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(got, digest) {
		return fmt.Errorf("%s has the sha256 %s, and the config expects %s", path, got, digest)
	}
	return nil
}
