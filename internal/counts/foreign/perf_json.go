package foreign

import (
	"encoding/json"
	"strings"
)

// perfJSONKey is in every line of perf stat -j that has a count.
const perfJSONKey = `"counter-value"`

var (
	jsonComma  = pattern(`(" : \d+),(\d)`)
	jsonThread = pattern(`("thread" : )"(.*-\d+)", "counter-value"`)
)

// A jsonText is a value that one version of perf quotes and another does not.
type jsonText string

func (t *jsonText) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		*t = jsonText(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

// perfJSON reads a line of perf stat -j. Lines without a count have a further metric, or are the program's own.
func (s *sheet) perfJSON(line string) {
	if s.perfFileHeader(line) {
		return
	}
	if !strings.Contains(line, perfJSONKey) {
		isCutShort := strings.HasPrefix(line, `{"`) && !strings.Contains(line, "}") && !strings.Contains(line, `"metric`)
		if isCutShort || strings.Contains(line, `"event" : `) {
			s.leaveOut(line)
		}
		return
	}
	var fields struct {
		Value                                                        jsonText `json:"counter-value"`
		Share                                                        jsonText `json:"pcnt-running"`
		Event, Unit, Variance, Interval                              jsonText
		CPU, Core, Cache, Cluster, Die, Socket, Node, Thread, Cgroup jsonText
	}
	line = line[max(strings.Index(line, `{"`), 0):] // the program may have left a line unfinished
	err := json.Unmarshal([]byte(line), &fields)
	if err != nil && strings.Count(line, perfJSONKey) == 1 {
		err = json.Unmarshal([]byte(mendPerfJSON(line)), &fields)
	}
	switch {
	case err != nil:
		s.fail("it is not the JSON that perf stat -j writes (%v); run that again, with -o FILE", err)
	case fields.Event == "":
		s.fail("this count has no event; run perf stat -j again, with -o FILE")
	default:
		part := fields.CPU + fields.Core + fields.Cache + fields.Cluster + fields.Die + fields.Socket + fields.Node + fields.Thread
		s.addPerf(row{
			name: string(fields.Event), unit: string(fields.Unit), values: []string{string(fields.Value)},
			batch: string(fields.Interval), part: string(part), cgroup: string(fields.Cgroup),
			share: string(fields.Share), spread: string(fields.Variance),
		})
	}
}

// mendPerfJSON undoes the ways in which perf breaks JSON: a metric of nan or
// inf, decimal commas, a thread's name that is not escaped, and a missing or a spare comma.
func mendPerfJSON(line string) string {
	if count, _, ok := strings.Cut(line, `, "metric-`); ok {
		line = count + "}"
	}
	m := jsonThread().FindStringSubmatchIndex(line)
	if m != nil {
		quoted, _ := json.Marshal(line[m[4]:m[5]]) // a string always encodes
		line = line[:m[3]] + string(quoted) + line[m[5]+1:]
	}
	line = strings.NewReplacer(`"`+perfJSONKey, `", `+perfJSONKey, ", }", "}").Replace(line)
	return jsonComma().ReplaceAllString(line, "$1.$2")
}
