package main

import (
	"encoding/json"
	"io"
)

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// writeResult writes a command's result as text, or as JSON.
func writeResult(w io.Writer, result interface{ Write(io.Writer) error }, asJSON bool) error {
	if asJSON {
		return writeJSON(w, result)
	}
	return result.Write(w)
}
