package text

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
)

// wrapWidth is the width to which sentences are wrapped.
const wrapWidth = 80

// unbroken matches a word, or a short piece of code in backquotes.
var unbroken = regexp.MustCompile("`[^`]{1,60}`\\S*|\\S+")

// Paragraph writes a sentence after a prefix, wrapped with a hanging indent.
// Lines that the sentence breaks itself are commands to copy, and stay whole.
func Paragraph(w io.Writer, prefix, sentence string) {
	indent := strings.Repeat(" ", max(len(prefix)-len(strings.TrimLeft(prefix, " ")), 2))
	first, commands, _ := strings.Cut(sentence, "\n")
	line := Safe(prefix)
	for i, word := range unbroken.FindAllString(Safe(first), -1) {
		if i > 0 && utf8.RuneCountInString(line+" "+word) > wrapWidth {
			fmt.Fprintln(w, line)
			line = indent
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	fmt.Fprintln(w, line)
	for command := range strings.Lines(commands) {
		fmt.Fprintln(w, indent+"  "+Safe(strings.TrimSpace(command)))
	}
}
