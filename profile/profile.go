// Package profile builds pprof profiles from records, and reads them back
// with the metadata that says how far their numbers can be trusted.
package profile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/text"
)

// metadataPrefix starts the comment that holds a Run. pprof hides comments
// that start with '#'.
const metadataPrefix = "#hwprof "

// A Profile is a pprof profile with hwprof's metadata.
type Profile struct {
	// Pprof holds the samples. Its comments leave out the runs and their
	// findings, which are added when the profile is written. Samples may
	// share label maps, so replace a map instead of changing it.
	Pprof *pprof.Profile
	// Runs is empty for a profile that another tool wrote.
	Runs []Run
}

// fromPprof moves the runs out of p's comments.
func fromPprof(p *pprof.Profile) (*Profile, error) {
	out := &Profile{Pprof: p}
	ours := map[string]bool{}
	for _, comment := range p.Comments {
		encoded, ok := strings.CutPrefix(comment, metadataPrefix)
		if !ok {
			continue
		}
		var run Run
		err := json.Unmarshal([]byte(encoded), &run)
		if run.Format > formatVersion {
			return nil, fmt.Errorf("it has format %d and this hwprof reads up to %d; upgrade hwprof", run.Format, formatVersion)
		}
		if err != nil {
			return nil, fmt.Errorf("its metadata is damaged (%w); record it again", err)
		}
		run.classify()
		out.Runs = append(out.Runs, run)
		ours[comment] = true
		for _, finding := range run.Findings {
			ours[finding.comment()] = true
		}
	}
	p.Comments = slices.DeleteFunc(p.Comments, func(comment string) bool { return ours[comment] })
	return out, nil
}

// comments returns the comments as they are stored.
func (p *Profile) comments() ([]string, error) {
	comments := slices.Clone(p.Pprof.Comments)
	said := map[string]bool{}
	for _, run := range p.Runs {
		for _, finding := range run.Findings {
			comment := finding.comment()
			if !said[comment] {
				said[comment] = true
				comments = append(comments, comment)
			}
		}
		run.Format = formatVersion
		run.Command, run.Findings = append([]string{}, run.Command...), append([]Finding{}, run.Findings...)
		encoded, err := json.Marshal(run)
		if err != nil {
			return nil, err
		}
		comments = append(comments, metadataPrefix+string(encoded))
	}
	return comments, nil
}

func (f Finding) comment() string {
	return text.Safe(fmt.Sprintf("%s (%s): %s", f.Severity, f.Rule, f.Message))
}
