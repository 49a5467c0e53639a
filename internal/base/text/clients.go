package text

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A client is a well-known program that takes a password in a way of its own.
type client struct {
	programs []string
	// option is a pattern for the option that takes the password. Few commands need one, so it is compiled on use.
	option string
	joined bool // the value never comes as a word of its own
	// mayNameUser says that a user's name may come as a word before the password, so both are masked.
	mayNameUser bool
	// afterUser stands between a user's name and the password. It is "" where the value has no name.
	afterUser string
}

var clients = []client{
	{programs: strings.Fields("mysql mysqldump mysqladmin mysqlslap mysqlimport mysqlcheck mysqlshow mysqlbinlog mysqlpump mysqlsh"), option: `-p`, joined: true},
	{programs: strings.Fields("mariadb mariadb-dump mariadb-admin mariadb-slap mariadb-import mariadb-check mariadb-show mariadb-binlog"), option: `-p`, joined: true},
	{programs: strings.Fields("7z 7za 7zr 7zz rar unrar"), option: `-p`, joined: true},
	{programs: strings.Fields("sshpass mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh"), option: `-p`},
	{programs: strings.Fields("login"), option: `-p`}, // as in docker login
	{programs: strings.Fields("redis-cli redis-benchmark valkey-cli valkey-benchmark memtier_benchmark"), option: `-a`},
	{programs: strings.Fields("redis-cli valkey-cli"), option: `(?i:requirepass|masterauth)$`},
	{programs: strings.Fields("redis-cli valkey-cli"), option: `(?i:auth)$`, mayNameUser: true},
	{programs: strings.Fields("openssl"), option: `-[kK]$`},
	{programs: strings.Fields("zip unzip sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub"), option: `-P`}, //nolint:misspell // the MQTT broker is spelt so
	{programs: strings.Fields("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami"), option: `-w`},
	{programs: strings.Fields("curl"), option: `-[fsSkLivGIgNnOJZ46]*[uU]|--(?:proxy-)?user\b=?`, afterUser: ":"},
	{programs: strings.Fields("ab"), option: `-[AP]`, afterUser: ":"},
	{programs: strings.Fields("http https xh hey"), option: `-a`, afterUser: ":"},
	{programs: strings.Fields("smbclient rpcclient"), option: `-U|--user\b=?`, afterUser: "%"},
	{programs: strings.Fields("lftp"), option: `-u`, afterUser: ","},
}

var (
	oracleTools = []string{"sqlplus", "sqlplus64", "sqlldr", "expdp", "impdp", "rman", "dgmgrl"}
	// oracleLogin matches NAME/PASSWORD, which these tools take with or without a database.
	oracleLogin = regexp.MustCompile(`^(["']?(?:(?i:userid|target|catalog|auxiliary)=)?["']?[A-Za-z][\w$#]*/)(?:(\S+)(@.*)|[^\s']+(.*))$`)

	// namingOptions take a name that is often a client's too, as in docker run --name mysql -p 3306:3306.
	namingOptions = []string{"--name", "--hostname", "--network", "--link", "--bin"}

	quotedText = regexp.MustCompile(`(?s:"(?:\\.|[^"\\])*"|'[^']*')`)
	// scriptToken matches a word of a shell script, or what ends a command.
	scriptToken = regexp.MustCompile(`(?s:` + quotedText.String() + `|\\.|[<>]&|[^\s;&|"'\\()` + "`" + `])+|[;&|\n]`)
)

// maskForClients masks the passwords that the well-known programs among words are given.
func maskForClients(words []string) {
	forEachStart(words, oracleTools, maskOracleLogins)
	for _, c := range clients {
		forEachStart(words, c.programs, c.mask)
	}
}

// forEachStart calls visit with the words after each one that names one of the programs.
// visit returns how many it has dealt with, so that none is read twice.
func forEachStart(words, programs []string, visit func(arguments []string) (done int)) {
	for i := 0; i < len(words); i++ {
		word := strings.Trim(words[i], `"'`)
		isOption := strings.HasPrefix(word, "-") || i > 0 && slices.Contains(namingOptions, words[i-1])
		if !isOption && slices.Contains(programs, path.Base(word)) && !isFolder(word) {
			i += visit(words[i+1:])
		}
	}
}

// isFolder tells the path in find /var/lib/mysql -print from a program. A bare name may be both.
func isFolder(word string) bool {
	if !strings.Contains(word, "/") {
		return false
	}
	info, err := os.Stat(word)
	return err == nil && info.IsDir()
}

func (c client) mask(arguments []string) (done int) {
	pattern := regexp.MustCompile(`^["']?(?:` + c.option + `)`)
	for i, word := range arguments {
		option := pattern.FindString(word)
		quote := leadingQuote(option)
		value := strings.TrimSuffix(word[len(option):], quote)
		switch {
		case option == "":
			continue
		case value != "":
			arguments[i] = option + c.masked(value) + word[len(option)+len(value):]
			if isSecretOption(word) && i+1 < len(arguments) { // the client's name was just a word, as in -db mysql -password x
				arguments[i+1] = mask
			}
		case !c.joined && i+1 < len(arguments):
			arguments[i+1] = c.masked(arguments[i+1])
		}
		if c.mayNameUser && i+2 < len(arguments) {
			arguments[i+2] = mask
		}
		if c.afterUser == "" {
			return i + 1 // a later one is that of a program which this one starts
		}
	}
	return len(arguments)
}

func isSecretOption(word string) bool {
	return wholeOption.MatchString(word) && secretOption.MatchString(wordStart.ReplaceAllString(word, "$1-$2"))
}

func leadingQuote(word string) string {
	if strings.HasPrefix(word, `"`) || strings.HasPrefix(word, "'") {
		return word[:1]
	}
	return ""
}

func (c client) masked(value string) string {
	if c.afterUser == "" {
		return mask
	}
	quote := leadingQuote(value)
	user, password, _ := strings.Cut(value, c.afterUser)
	if password == "" || password == quote {
		return value
	}
	return user + c.afterUser + mask + quote
}

func maskOracleLogins(arguments []string) (done int) {
	for i, word := range arguments {
		if strings.HasPrefix(word, "@") { // a script, and then its own arguments
			return i + 1
		}
		arguments[i] = oracleLogin.ReplaceAllString(word, "${1}"+mask+"${3}${4}")
	}
	return len(arguments)
}

// maskForClientsIn is maskForClients for each command of a script, and of the scripts that it quotes.
func maskForClientsIn(script string) string {
	spans := scriptToken.FindAllStringIndex(script, -1)
	words := make([]string, len(spans))
	for i, span := range spans {
		words[i] = quotedText.ReplaceAllStringFunc(script[span[0]:span[1]], func(quoted string) string {
			return quoted[:1] + maskForClientsIn(quoted[1:len(quoted)-1]) + quoted[:1]
		})
	}
	for rest := words; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(word string) bool { return strings.Contains(";&|\n", word) })
		if end < 0 {
			end = len(rest)
		}
		maskForClients(rest[:end])
		rest = rest[min(end+1, len(rest)):]
	}
	var out strings.Builder
	copied := 0
	for i, span := range spans {
		out.WriteString(script[copied:span[0]] + words[i])
		copied = span[1]
	}
	return out.String() + script[copied:]
}
