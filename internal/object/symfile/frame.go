package symfile

// A Frame is described at symbolize.Frame.
type Frame struct {
	Function   string
	SystemName string
	File       string
	Line       int
	StartLine  int
}
