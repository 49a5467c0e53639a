// Package text formats numbers and users' text for a terminal.
package text

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Safe escapes the characters that a terminal would act on instead of showing.
func Safe(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// SafeLines is Safe for text whose line breaks are ours.
func SafeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

// SafeJSON is Safe for encoded JSON, whose meaning it keeps. encoding/json escapes
// only the ASCII controls, and passes such as U+009B (CSI) and U+202E (bidi override).
func SafeJSON(encoded []byte) []byte {
	safe := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r < 0x7f || unicode.IsGraphic(r) {
			safe = utf8.AppendRune(safe, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
	return safe
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command joins words into a line that a shell splits back into the same words.
// It masks secrets, since what it returns is printed or stored.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range MaskSecrets(words) {
		switch {
		case plainWord.MatchString(word):
			quoted[i] = word
		case Safe(word) == word:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			quoted[i] = escapedWord(word)
		}
	}
	return strings.Join(quoted, " ")
}

// Program returns the name of a command's program, without its folder or arguments.
func Program(words ...string) string {
	if len(words) == 0 {
		return ""
	}
	return Command(path.Base(words[0]))
}

// escapedWord uses $'…', the one form of quoting that can spell control bytes.
func escapedWord(word string) string {
	var b strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "$'" + b.String() + "'"
}
