package text

import (
	"regexp"
	"slices"
	"strings"
)

const mask = "***"

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	// secretName matches a name in lower case, with a hyphen between its words.
	secretName = regexp.MustCompile(`password|passwd|passphrase|passcode|secret|credential|authorization|authenticate\b|cookie\b|token\d*\b|` +
		`\b(pass|passin|passout|pwd|pw|auth|bearer|jwt|sig|signature|key|psk|cred|creds)\d*\b`)
	// runTogether matches the end of a name without hyphens between its words, such as requirepass or SENDGRIDKEY.
	runTogether = regexp.MustCompile(`[a-z\d](pass|pwd|pw|auth|key)\d*\b`)
	// harmlessWord matches the words that only end as a secret's name does.
	harmlessWord = regexp.MustCompile(`\b((by|com|sur|over|low|high|band|all|multi|single|one|two|first|render)pass|` +
		`(mon|don|tur|val|hot|sort|partition|min|max|new|pub|color|chroma|luma)key|oldpwd|noauth)\b`)
	// secretOption matches the end of an option such as -password or -private-key, and not that of mysql's -pmysecret.
	secretOption = regexp.MustCompile(`(?i)\b(password|passwd|passphrase|passcode|pass|pwd|pw|secret|token|key|auth)$`)
	// Plurals are more often counts: --max-tokens 100.
	secretsName = regexp.MustCompile(`tokens\b|\b(api)?keys\b`)
	number      = regexp.MustCompile(`^\d+[kKMG]?$`)

	wholeOption = regexp.MustCompile(`^--?[\w.-]+$`)
	plainName   = regexp.MustCompile(`^[\w.-]+$`)
	nextOption  = regexp.MustCompile(`^(--[a-z]|-[a-zA-Z]$)`)
	scriptFlag  = regexp.MustCompile(`^-[a-z]*c$`)

	// namedValue matches what comes before a value: NAME=, --NAME and a space, or a header's or JSON's NAME:.
	namedValue = regexp.MustCompile(`([\w.-]+)(?:=|\\?["']:\s*|:\s+(?:Bearer |Basic |[Tt]oken )?)|\B(--?\w[\w.-]*)["']?\s+`)
	shellWord  = regexp.MustCompile(`^(?s:"(?:\\.|[^"\\])*"?|'[^']*'?|\\.|[^\s;&|"'\\])+`)

	// header matches a whole word such as X-Api-Key:abc, which needs no space after its colon.
	header = regexp.MustCompile(`^([A-Za-z]+(?:-[A-Za-z]+)+:|(?i:authorization|cookie):)[^\s/]`)
	// colonOption matches an option in the manner of .NET's tools, such as -password:abc or /token:abc.
	colonOption = regexp.MustCompile(`^((?:--?|/)[\w.-]+:)(.+)`)
	// spacedHeader matches a header whose value has spaces, up to its end. The scheme, such as Bearer, may stay.
	spacedHeader = regexp.MustCompile(`(?i)(authorization: +(?:[a-z][\w-]{2,15} +)?|cookie: +)[^\s"'][^\n]*`)
	// quotedHeader is spacedHeader in a script, where a quote ends it.
	quotedHeader = regexp.MustCompile(`(?i)(authorization: +(?:[a-z][\w-]{2,15} +)?|cookie: +)[^\s"'][^\n"']*`)
	// maskedValue matches a value that needs no more masking, with the scheme or the quote that may go with it.
	maskedValue = regexp.MustCompile(`^(?:\*\*\*|[a-zA-Z][\w-]{2,15} +\*\*\*)(?:["'\s]|$)`)
	// userPassword matches curl's -u NAME:PASSWORD, but not docker's -u UID:GID.
	userPassword = regexp.MustCompile(`((?:^|\s)(?:-[uU] ?|--(?:proxy-)?user[ =])["']?[^\s:-][^\s:]*:)\d*[^\s\d"';/][^\s"';]*`)
	userOption   = regexp.MustCompile(`^(-[uU]|--(proxy-)?user)$`)

	// A password may hold a / or an @, but :80/ is a port.
	urlPassword = regexp.MustCompile(`(://[^\s/:@[]*:)(?:\d*[^\s/\d]\S*|\d+)@`)
	urlToken    = regexp.MustCompile(`(://)[^\s/:@]{20,}@`)
	sqlPassword = regexp.MustCompile(`(?i)(\bidentified (?:with \w+ )?by +)(?:(?:'[^']*')+|\\?"[^\s";]+"|[^\s;"']+)|(\bpassword +)(?:'[^']*')+`)
	// issuedToken matches the tokens that tell what they are: GitHub's, GitLab's, Slack's, API keys that start with sk, and JWTs.
	issuedToken = regexp.MustCompile(`\b(?:(?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|sk[-_])[\w-]{20,}|eyJ[\w-]{10,}\.eyJ[\w-]+\.[\w-]*)`)
	// plainWords matches names such as the kernel's sk_stream_wait_connect, which only start as a key does.
	plainWords = regexp.MustCompile(`^sk(?:[-_]+(?:[a-z]{1,15}\d{0,3}|\d{1,8}))+$`)
)

// MaskSecrets returns a command line with *** for the passwords in URLs and logins, and for the
// values of options and assignments that are named like password, secret, token or key.
func MaskSecrets(words []string) []string {
	masked := slices.Clone(words)
	maskForClients(masked) // first, or mysql's -pmysecret would pass for an option that takes the next word
	previous := ""
	for i, word := range masked {
		masked[i], previous = maskWord(previous, word), word
	}
	return masked
}

func maskWord(previous, word string) string {
	if wholeOption.MatchString(previous) && isSecret(previous, word) && !nextOption.MatchString(word) {
		return mask
	}
	user, password, _ := strings.Cut(word, ":")
	isGroupOrURL := strings.Trim(password, "0123456789") == "" || strings.HasPrefix(password, "//")
	if userOption.MatchString(previous) && !isGroupOrURL {
		return user + ":" + mask
	}
	match := header.FindStringSubmatch(word)
	if match != nil && isSecret(match[1], "") {
		return match[1] + mask
	}
	match = colonOption.FindStringSubmatch(word)
	if match != nil && isSecret(match[1], match[2]) {
		return match[1] + mask
	}
	if spacedHeader.MatchString(word) && !scriptFlag.MatchString(previous) {
		return MaskSecretsIn(spacedHeader.ReplaceAllString(word, "${1}"+mask))
	}
	if scriptFlag.MatchString(previous) { // as in sh -c
		return MaskSecretsIn(word)
	}
	// No shell will split this word, so a value takes all the rest of it. The name may come second: --env=TOKEN=x.
	rest := word
	for {
		name, value, ok := strings.Cut(rest, "=")
		switch {
		case !ok || !plainName.MatchString(name): // the value may be a command: --exec=mysql -pPASSWORD
			return MaskSecretsIn(strings.TrimSuffix(word, rest) + maskForClientsIn(rest))
		case value != "" && isSecret(name, value):
			return strings.TrimSuffix(word, value) + mask
		}
		rest = value
	}
}

// MaskSecretsIn is MaskSecrets for a shell script, or for a message that quotes a command.
func MaskSecretsIn(s string) string {
	s = urlPassword.ReplaceAllString(s, "${1}"+mask+"@")
	s = urlToken.ReplaceAllString(s, "${1}"+mask+"@")
	s = sqlPassword.ReplaceAllString(s, "${1}${2}"+mask)
	s = issuedToken.ReplaceAllStringFunc(s, maskToken)
	s = maskLogins(maskForClientsIn(s))
	s = quotedHeader.ReplaceAllString(s, "${1}"+mask)
	s = userPassword.ReplaceAllString(s, "${1}"+mask)
	var out strings.Builder
	copied := 0
	for _, match := range namedValue.FindAllStringSubmatchIndex(s, -1) {
		start, isOption := match[1], match[4] >= 0
		name := s[match[0]:max(match[3], match[5])]
		if match[0] < copied || !isSecret(name, "") {
			continue
		}
		value := shellWord.FindString(s[start:])
		if maskedValue.MatchString(s[start:]) {
			continue
		}
		if value == "" || !isSecret(name, value) || isOption && nextOption.MatchString(value) {
			continue
		}
		out.WriteString(s[copied:start] + mask)
		copied = start + len(value)
	}
	return out.String() + s[copied:]
}

func maskToken(token string) string {
	if plainWords.MatchString(token) {
		return token
	}
	return mask
}

func isSecret(name, value string) bool {
	if strings.HasPrefix(name, "-Rpass") { // clang's remarks
		return false
	}
	name = strings.ToLower(wordStart.ReplaceAllString(name, "$1-$2"))
	name = strings.ReplaceAll(name, "_", "-")
	if strings.HasPrefix(name, "--no-") {
		return false
	}
	if runTogether.MatchString(harmlessWord.ReplaceAllString(name, "")) {
		return true
	}
	return secretName.MatchString(name) || secretsName.MatchString(name) && !number.MatchString(value)
}
