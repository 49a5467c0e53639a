//go:build !linux

package event

import (
	"context"
	"errors"
)

func trialOpener(context.Context) func(trial) error {
	return func(trial) error { return errors.ErrUnsupported }
}
