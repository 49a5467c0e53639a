package main

import "io"

func writeEventInfo(w io.Writer, info interface{ Write(io.Writer) error }, asJSON bool) error {
	if asJSON {
		return writeJSON(w, info)
	}
	return info.Write(w)
}
