package main

import "context"

type watchCmd struct {
	remote
}

func (c *watchCmd) Run(ctx context.Context) error {
	follower, err := c.follow()
	if err != nil {
		return err
	}
	defer follower.Close()
	t, drawable := terminal()
	if !drawable {
		return follower.Narrate(ctx, t.Out)
	}
	return follower.Show(ctx, t)
}
