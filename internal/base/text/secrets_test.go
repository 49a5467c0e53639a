package text

import (
	"errors"
	"os"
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
	"sqlplus|-S|scott/«tiger»@orcl|@sql/report.sql|out/day",
	"/opt/bin/sqlplus|sys/«a@b»@main as sysdba",
	"rman|target|sys/«pw»|catalog|rc/«pw»@1db",
	"expdp|userid=hr/«pw»|dumpfile=out/hr.dmp",
	"app|scott/«tiger»@orcl|--db=c##hr/«p.w»@10.0.0.7:1521/xe|hr/«pw»@//db/xe|hr/«pw»@db.example.com/xe|hr/«pw»@(DESCRIPTION=(A=b))",
	"java|-Durl=jdbc:oracle:thin:scott/«tiger»@db:1521:orcl",
	"app|me:«p:w@x»@tcp(db)/shop|me:«pw»@tcp6([::1])/shop|--dsn=me:«pw»@/shop|me:«pw»@(db)/shop|me:«123»@db.example.com:22",
	"curl|-su|bob:«1234»|-ubob:«pw»|-H|authorization: bearer «x»|--header=Authorization: Digest «u=1, r=2»|-HAuthorization:« ApiKey k»|-H|Authorization: ApiKey «k»",
	"curl|-u|«sk_0123456789abcdefghij»:|https://h",
	"smbclient|-U|bob%«pw»|//h/share",
	"ab|-A|bob:«pw»|-n|10|http://h/",
	"docker|login|-u|me|-p|«pw»",
	"ldapsearch|-x|-w|«pw»|-b|dc=x",
	"mariadb-import|-p«pw»|shop",
	"openssl|rsa|-passin|«pass:pw»|keytool|-storepass|«pw»",
	"psql|-c|ALTER USER me PASSWORD «'p w'»; CREATE USER u identified by «pw»",
	"app|«ghp_0123456789abcdefghijABCDEFGHIJ»|«eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9.c2ln»",
	`sh|-c|mysql -uroot -p«'p w'» shop <in; mkdir -p out && sshpass -p «pw» ssh h "mysql -p«pw»"`,
	`sh|-c|sqlplus scott/«tiger» @x.sql; ./app 'hr/«pw»@orcl'; ls no/such`,
	`sh|-c|curl -H "Cookie: «a=1; b=2»" -H 'Authorization: Negotiate «x»' -u bob:«1234» https://h`,
	"ssh|host|redis-cli -a «pw» ping",
	`sh|-c|rows="$(mysql -p«pw» shop)"; mysql '-p«p w»'; "$BIN/mysql" 2>&1 -p«pw»; redis-cli "-a" «pw»`,
	`mysql|-e|create user a identified by «"pw"»; alter user b password «'it''s'»`,
	"app|first.last:«pw»@db.example.com|sip:«alice:pw»@example.com|«sk-proj-aB3_x-9Qz_Lm2-Tt7_kP0w»|«sk-1f3a9c0e-77b2-4d1e-9a55-0c1d2e3f4a5b»",
	"docker|run|--name|mysql|-p|3306:3306|img|mysql|-p«pw»|curl|-Gu|bob:«pw»",
	"app|--exec=mysql -p«pw» shop|CHECK=redis-cli -a «pw» ping|--env=RUN=sqlplus scott/«tiger»|--name=mongo|-p|27017:27017",
	"app|me:«pw»@master|me:«pw»@main/shop|me:«pw»@db01cafe",
	"redis-server|--requirepass|«pw»|--masterauth|«pw»|--tls-key-file-pass|«pw»|--port|0",
	"app|--dbpass=«pw»|-rootpw|«pw»|--adminpwd|«pw»|bindpw=«pw»|--clientkey2|«k»|--psk|«k»|--creds|«me:pw»",
	"sh|-c|redis-server --requirepass «pw» --port 0",
	"app|-db|mysql|-p«assword»|«x»|login|-p«rivateKey»|«k»|-v",
	"sh|-c|./app -driver mongo -p«asswd» «x» -v",
	"redis-cli|-a|«pw»|config|set|requirepass|«pw»|openssl|enc|-k|«pw»|memtier_benchmark|--authenticate|«pw»",
	"env|TWITCH_OAUTH=«t»|app|--oauth|«t»|--rpass|«pw»|root:«pw»@next/db|redis-cli|AUTH|«default»|«pw»",
	// Nothing here is secret.
	"x264|--slow-firstpass|in.y4m|-Rpass=inline|-newkey|rsa:2048|-pubkey|-noout|colorkey=red|--valkey-port|6379|cargo:x@latest",
	"app|--bypass|cache|--lowpass=300|--multipass|2|--sortkey|name|--hotkey=F1|--noauth|x|OLDPWD=/tmp|--author|me",
	"git|log|origin/main@{1}|origin/main@{yesterday}|HEAD:icon@dark.png|npm:react@canary|zlib/1.2.11@conan/stable",
	"app|mailto:bob@example.com|from:alice@example.com|sip:alice@example.com|http://[::1]:80/a@b",
	"app|--symbol=sk_psock_verdict_data_ready|data/sk-learn-benchmark-results-2024.csv",
	"docker|run|--name|mongo|-p|127.0.0.1:27017:27017|mongo",
	"go|run|golang.org/x/tools@v0.1.0|rsc.io/quote@feature|actions/checkout@v4|me/repo@main|me/repo@ab12cd3|core/python@3.11|@types/node@next|npm:lodash@4",
	"app|/srv/a@b|./a/b@c|a/b/c@d|img/logo@2x.png|img/logo@dark.png|units/getty@tty1.service|mod/x@y/z/f.go|lib/os@sha256:ab|me@host:dir/f|host:a/b@c",
	"docker|run|-p|80:80|-u|app:1000|mysql:8|-v|/a:/b@c",
	"sh|-c|mysql shop; mkdir -pv out; echo the password is wrong",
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

func TestAFileThatLooksLikeALoginStays(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.MkdirAll("builds/app@prod", 0o700); err != nil {
		t.Fatal(err)
	}
	got := MaskSecrets([]string{"ls", "builds/app@prod", "builds/pw@prod"})
	if !slices.Equal(got, []string{"ls", "builds/app@prod", "builds/***@prod"}) {
		t.Errorf("got %q", got)
	}
}

func TestAFolderIsNoClient(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Mkdir("login", 0o700), os.Mkdir("mysql", 0o700)); err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]string{
		"go test ./login -parallel 4": "go test ./login -parallel 4",
		"find ./mysql -print":         "find ./mysql -print",
		"mysql -ppw":                  "mysql -p***",
	} {
		if got := strings.Join(MaskSecrets(strings.Fields(given)), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A linker's command may name a client many times, and the rest of it must not be read again for each.
func TestWordsAreReadOnceForEachClient(t *testing.T) {
	words, read := slices.Repeat([]string{"out/http"}, 100), 0
	forEachStart(words, []string{"http"}, func(arguments []string) int {
		read += len(arguments)
		return client{option: "-a", afterUser: ":"}.mask(arguments)
	})
	if read != len(words)-1 {
		t.Errorf("read %d of %d words", read, len(words))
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
