package text

import (
	"os"
	"regexp"
	"strings"
)

var (
	// dsnPassword matches the data source of Go's MySQL driver, whose password may hold any character.
	dsnPassword = regexp.MustCompile(`((?:^|[\s="'])[\w.@-]+:)[^\s/]\S*(@(?:(?:tcp[46]?|unix)?\(|/\w))`)
	// login matches NAME:PASSWORD@HOST without a scheme, and Oracle's NAME/PASSWORD@DATABASE.
	login = regexp.MustCompile(`(^|[\s="']|jdbc:oracle:\w+:)([A-Za-z][\w$#-]*/|[A-Za-z][\w$#.-]*:)([^\s/']+)@([^\s"';{][^\s"';]*)`)
	// otherName matches what is spelt like a login before its @: an e-mail or chat address, a file
	// in git, a package, or a Conan reference.
	otherName = regexp.MustCompile(`^(?:(?i:mailto|from|to|cc|bcc|sips?|xmpp|acct|npm):[^:]+|HEAD:.+|[^:]+/\d+(?:\.\d+)+)$`)

	// revision matches what follows the @ of a module, package or image.
	revision = regexp.MustCompile(`^(?:[v^~]?\d|sha\d+:|latest$)`)
	// branch matches a revision that could as well name a server, so it counts only after OWNER/REPOSITORY.
	branch = regexp.MustCompile(`^(?:latest|next|stable|main|master|HEAD|[0-9a-f]{7,40})(?:$|/)`)
	// address matches what can only be a server, though it may start as a version does.
	address = regexp.MustCompile(`^(?://|\(|[\w.-]+:\d{2,5}(?:$|[/:])|\d+(?:\.\d+){3}(?:$|/))`)
	// restOfPath matches a file's name with its extension, or several folders.
	restOfPath = regexp.MustCompile(`^[^.]*\.(?:[a-z]\w{0,3}|service)$|/.*/`)
)

// maskLogins masks the passwords that only their place before an @ gives away.
func maskLogins(s string) string {
	s = dsnPassword.ReplaceAllString(s, "${1}"+mask+"${2}")
	return login.ReplaceAllStringFunc(s, func(found string) string {
		parts := login.FindStringSubmatch(found)
		before, user, server := parts[1], parts[2], parts[4]
		mayBePath := strings.HasSuffix(user, "/") && !strings.HasPrefix(before, "jdbc:")
		isPath := mayBePath && (branch.MatchString(server) || restOfPath.MatchString(server) || isFile(found[len(before):]))
		if !address.MatchString(server) && (isPath || revision.MatchString(server) || otherName.MatchString(user+parts[3])) {
			return found
		}
		return before + user + mask + "@" + server
	})
}

// isFile settles what the spelling cannot: builds/app@prod and scott/tiger@prod look alike.
func isFile(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
