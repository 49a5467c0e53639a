package main

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/hwprof/hwprof/internal/base/text"
)

func writeJSON[T any](w io.Writer, value T) error {
	var encoded, indented bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder could indent too, but grows its buffer in small steps, which leaves five times the result as garbage.
	if err := json.Indent(&indented, text.SafeJSON(encoded.Bytes()), "", "  "); err != nil {
		return err
	}
	_, err := indented.WriteTo(w)
	return err
}

// writeResult writes a command's result as text, or as JSON.
func writeResult(w io.Writer, result interface{ Write(io.Writer) error }, asJSON bool) error {
	if asJSON {
		return writeJSON(w, result)
	}
	return result.Write(w)
}
