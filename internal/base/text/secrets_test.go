package text

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Each line is a command with | between its words. What stands between « and » is secret.
var secretCases = []string{
	"app|--password=«hunter 2»|--port=80",
	"app|--password|«hunter2»|input.txt",
	"app|-token|«-9f3»|--key|--verbose",
	"env|PGPASSWORD=«a;b»|AWS_SECRET_ACCESS_KEY=«x/y+z=»|GITHUB_TOKEN=«t»|HOME=/root|app",
	"java|-Ddb.password=«p»|-DapiKey=«k»|--clientSecret|«s»",
	"docker|run|--env=API_TOKEN=«a b»|-e|apikey=«k»|image:1@sha256:ab",
	"psql|postgres://me:«p@ss/w»@db:5432/shop",
	"app|--url=redis://:«123»@cache|https://«ghp_0123456789abcdefghij»@example.com/x",
	"curl|https://example.com/?q=1&access_token=«abc»&page=2|-H|Authorization: Bearer «abc.def»|-H|X-Api-Key: «k»",
	"app|me:«pw»@tcp(db:3306)/shop|host=db password=«'a b'» user=me",
	`app|{"user": "me", "password": «"a \" b"» }`,
	`sh|-c|TOKEN=«abc» ./app --api-key «"a b"» --secret=«c\ d»; echo done`,
	"bash|-lc|export DB_PASS=«'x;y'» && ./app '--password' «'p'» -v",
	"nginx: worker --token «abc» --fast",
	"curl|-u|bob:«p w»|--user=bob:«pw»|-H|X-Api-Key:«k»|-H|Cookie: «a=1; b=2»|https://h/f?sv=1&sig=«abc»",
	"sh|-c|curl -u bob:«pw» https://h",
	"app|--auth|«a»|--pw=«b»|--passcode|«1234»|--jwt|«c»",
	"env|/usr/bin/mysql|-uroot|-p«pw»|shop",
	"sshpass|-p|«pw»|ssh|-p|22|host",
	"redis-cli|-p|6379|-a|«pw»|ping",
	"env|SSHPASS=«pw»|DBPWD=«pw»|SENDGRIDKEY=«k»|sh|-c|MYSQLPASS=«pw» ./app",
	"app|--passwd:«pw»|/Password:«p w»|/p:Token=«t»|-Xlog:gc|/data:/data",
	// Nothing here is secret.
	"docker|run|-u|1000:1000|--user=0:0|my-image:1|--author=me|--sigma=2|mysql|-p|shop",
	"app|-p8080|-u|https://example.com/x",
	"app|--keyboard|us|--monkey=1|--tokenizer|bpe|--max-tokens|100|--keys=1000|--passes|--no-password|file|key|value",
	"curl|http://example.com:8080/@me|ssh://git@example.com/x|--password=",
}

func TestMaskSecrets(t *testing.T) {
	for _, line := range secretCases {
		given := strings.Split(strings.NewReplacer("«", "", "»", "").Replace(line), "|")
		want := strings.Split(regexp.MustCompile(`«[^»]*»`).ReplaceAllString(line, "***"), "|")
		if got := MaskSecrets(given); !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		if again := MaskSecrets(want); !slices.Equal(again, want) {
			t.Errorf("masking %q again gives %q", want, again)
		}
	}
}

func FuzzMaskSecrets(f *testing.F) {
	for _, line := range secretCases {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		const secret = "s3cr3tvalue"
		words := append(strings.Split(strings.ReplaceAll(line, secret, ""), "|"), "--password="+secret)
		masked := MaskSecrets(words)
		if len(masked) != len(words) || strings.Contains(masked[len(masked)-1], secret) {
			t.Errorf("%q became %q", words, masked)
		}
	})
}
