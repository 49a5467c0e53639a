package main

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/hwprof/hwprof/internal/base/text"
)

func writeJSON[T any](w io.Writer, value T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(text.SafeJSON(encoded.Bytes()))
	return err
}

// writeResult writes a command's result as text, or as JSON.
func writeResult(w io.Writer, result interface{ Write(io.Writer) error }, asJSON bool) error {
	if asJSON {
		return writeJSON(w, result)
	}
	return result.Write(w)
}
