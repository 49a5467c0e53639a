//go:build !linux

package testenv

import "errors"

func samplingRefusal() error { return errors.New("recording needs Linux") }

func countingRefusal() error { return samplingRefusal() }
