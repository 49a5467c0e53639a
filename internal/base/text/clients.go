package text

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A client is a well-known program that takes a password in a way of its own.
type client struct {
	programs string // with spaces between them
	// option is a pattern for the option that takes the password. Few commands need one, so it is compiled on use.
	option string
	joined bool // the value never comes as a word of its own
	// afterUser stands between a user's name and the password. It is "" where the value has no name.
	afterUser string
}

var clients = []client{
	{programs: "mysql mysqldump mysqladmin mysqlslap mysqlimport mysqlcheck mysqlshow mysqlbinlog mysqlpump mysqlsh", option: `-p`, joined: true},
	{programs: "mariadb mariadb-dump mariadb-admin mariadb-slap mariadb-import mariadb-check mariadb-show mariadb-binlog", option: `-p`, joined: true},
	{programs: "7z 7za 7zr 7zz rar unrar", option: `-p`, joined: true},
	{programs: "sshpass mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh", option: `-p`},
	{programs: "login", option: `-p`}, // as in docker login
	{programs: "redis-cli redis-benchmark valkey-cli valkey-benchmark memtier_benchmark", option: `-a`},
	{programs: "zip unzip sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub", option: `-P`}, //nolint:misspell // the MQTT broker is spelt so
	{programs: "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", option: `-w`},
	{programs: "curl", option: `-[fsSkLiv]*[uU]|--(?:proxy-)?user\b=?`, afterUser: ":"},
	{programs: "ab", option: `-[AP]`, afterUser: ":"},
	{programs: "http https xh hey", option: `-a`, afterUser: ":"},
	{programs: "smbclient rpcclient", option: `-U|--user\b=?`, afterUser: "%"},
	{programs: "lftp", option: `-u`, afterUser: ","},
}

var (
	oracleTools = []string{"sqlplus", "sqlplus64", "sqlldr", "expdp", "impdp", "rman", "dgmgrl"}
	// oracleLogin matches NAME/PASSWORD, which these tools take with or without a database.
	oracleLogin = regexp.MustCompile(`^(["']?(?:(?i:userid|target|catalog|auxiliary)=)?["']?[A-Za-z][\w$#]*/)(?:(\S+)(@.*)|[^\s']+(.*))$`)

	// scriptToken matches a word of a shell script, or what ends a command.
	scriptToken = regexp.MustCompile(`(?s:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|"'\\()` + "`" + `])+|[;&|\n]`)
)

// maskForClients masks the passwords that the well-known programs among words are given.
func maskForClients(words []string) {
	for i, word := range words {
		if strings.HasPrefix(word, "-") {
			continue
		}
		name := path.Base(word)
		if slices.Contains(oracleTools, name) {
			maskOracleLogins(words[i+1:])
		}
		for _, c := range clients {
			if slices.Contains(strings.Fields(c.programs), name) {
				c.mask(words[i+1:])
			}
		}
	}
}

func (c client) mask(arguments []string) {
	pattern := regexp.MustCompile(`^(?:` + c.option + `)`)
	for i, word := range arguments {
		option := pattern.FindString(word)
		switch {
		case option == "":
			continue
		case option != word:
			arguments[i] = option + c.masked(word[len(option):])
		case !c.joined && i+1 < len(arguments):
			arguments[i+1] = c.masked(arguments[i+1])
		}
		if c.afterUser == "" {
			return // a later one is that of a program which this one starts
		}
	}
}

func (c client) masked(value string) string {
	if c.afterUser == "" {
		return mask
	}
	quote := ""
	if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
		quote = value[:1]
	}
	user, password, _ := strings.Cut(value, c.afterUser)
	if password == "" || password == quote {
		return value
	}
	return user + c.afterUser + mask + quote
}

func maskOracleLogins(arguments []string) {
	for i, word := range arguments {
		if strings.HasPrefix(word, "@") { // a script, and then its own arguments
			return
		}
		arguments[i] = oracleLogin.ReplaceAllString(word, "${1}"+mask+"${3}${4}")
	}
}

// maskForClientsIn is maskForClients for each command of a script, and of the scripts that it quotes.
func maskForClientsIn(script string) string {
	spans := scriptToken.FindAllStringIndex(script, -1)
	words := make([]string, len(spans))
	for i, span := range spans {
		word := script[span[0]:span[1]]
		words[i] = word
		if len(word) > 2 && strings.ContainsAny(word[:1], `"'`) && word[0] == word[len(word)-1] {
			words[i] = word[:1] + maskForClientsIn(word[1:len(word)-1]) + word[:1]
		}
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
