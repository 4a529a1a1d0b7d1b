package judge

import (
	"bytes"
	"context"
	"image"
	"image/jpeg"

	"errandry/internal/fault"
)

// Trial has the model judge a blank picture, which gives nothing away. Very small
// models fill in a verdict flawlessly and call everything a hit; it finds them out.
func (j *Judge) Trial(ctx context.Context) error {
	var blank bytes.Buffer
	_ = jpeg.Encode(&blank, image.NewGray(image.Rect(0, 0, 224, 224)), nil) // a buffer takes it all
	verdict, err := j.Ask(ctx, "a person is there", blank.Bytes())
	if err == nil && verdict.Hit {
		return fault.New(InvalidVerdict, "%s sees a person in a blank picture, so its alerts would mean nothing; use a larger vision model", j.model.Model)
	}
	return err
}
