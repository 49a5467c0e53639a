// Package pagetest opens hwprof's web pages in Chromium, for tests.
package pagetest

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// A Browser is one tab of a headless Chromium that has no network.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// Start starts a browser. Any message on its console fails the test.
func Start(t testing.TB) Browser {
	t.Helper()
	// chromedp turns the sandbox off for root alone, for whom Chromium will not start with it.
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := Browser{t, ctx}
	b.Do(chromedp.Navigate("about:blank"))
	console := chromedp.Console(ctx)
	t.Cleanup(func() {
		const last = "end of the test"
		Eval[bool](b, "console.log('"+last+"'), true")
		for message, err := range console {
			if err != nil || message.Text == last {
				return
			}
			t.Errorf("on the console: %s", message)
		}
	})
	return b
}

// Open loads the page in a file.
func (b Browser) Open(path string) {
	b.t.Helper()
	b.Do(chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String()))
}

// Do runs steps that must succeed.
func (b Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](b Browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}
