package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"drydock"
	"drydock/images"
	"drydock/sandbox"
	"drydock/sandbox/judge"
)

// pass is one way of judging all of a bug's candidates.
type pass struct {
	seconds  float64
	verdicts []judge.Verdict
}

// mode is a way of judging.
type mode int

const (
	// screened is how a strategy's candidates are judged, and single how those of validate are.
	screened mode = iota
	single
	plain
)

// result holds the measurements for one bug.
type result struct {
	bug, language string
	fast, plain   pass
	// triggerSeconds is what running only the triggers took, in a cold container each.
	triggerSeconds float64
	// rejecting is about the candidates that the triggers reject.
	rejecting rejecting
	// emptySeconds is what as many containers took that ran nothing.
	emptySeconds float64
	// warm and bare are the times of single candidates that fail their trigger.
	warm, bare []float64
}

// trial is a bug's candidates, with what has been measured of them.
type trial struct {
	*result
	hand *byHand
	all  []candidate
	// others are those that the triggers do not reject.
	others batch
}

// beginTrial judges the candidates the fast way, and times the rejection of those that fail.
func (r *rig) beginTrial(ctx context.Context, env *images.Environment) (t *trial, err error) {
	t = &trial{result: &result{bug: env.Bug.ID, language: env.Bug.Language}}
	if t.all, err = candidates(env, r.candidates); err != nil {
		return nil, err
	}
	_, err = r.session(ctx, env, single, func(s *judge.Session) (err error) {
		t.hand, err = newByHand(ctx, s, env)
		return err
	})
	if err != nil {
		return nil, err
	}
	progress(t.bug, "fast")
	if t.fast, err = r.judgeAll(ctx, env, t.all, screened); err != nil {
		return nil, err
	}
	var failing batch
	failing, t.others = splitFailing(t.all, t.fast.verdicts)
	progress(t.bug, "failing candidates")
	t.rejecting, err = r.timeRejecting(ctx, t.hand, failing)
	return t, err
}

// finishTrial measures all that the fast way is compared with.
func (r *rig) finishTrial(ctx context.Context, t *trial) (err error) {
	progress(t.bug, "plain")
	if t.plain, err = r.judgeAll(ctx, t.hand.env, t.all, plain); err != nil {
		return err
	}
	progress(t.bug, "the other candidates' triggers alone")
	otherSeconds, err := r.timeByHand(ctx, t.hand, t.others)
	if err != nil {
		return err
	}
	t.triggerSeconds = t.rejecting.triggerSeconds + otherSeconds
	progress(t.bug, "empty containers")
	if t.emptySeconds, err = r.timeEmpty(ctx, t.hand.env, len(t.all)); err != nil {
		return err
	}
	progress(t.bug, "single candidates")
	return r.timeSingly(ctx, t.hand, t.all, t.result)
}

// session times some work from before the first container until the last is gone.
func (r *rig) session(ctx context.Context, env *images.Environment, m mode, work func(*judge.Session) error) (seconds float64, err error) {
	options := r.options
	options.Screen, options.Plain = m == screened, m == plain
	h, err := drydock.Open(ctx, options)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	s := h.Judge().Open(env.Subject, env.Admission)
	err = errors.Join(work(s), s.Close(), h.Close())
	return time.Since(began).Seconds(), err
}

func (r *rig) each(ctx context.Context, n, atOnce int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func (r *rig) judgeAll(ctx context.Context, env *images.Environment, all []candidate, m mode) (p pass, err error) {
	p.verdicts = make([]judge.Verdict, len(all))
	p.seconds, err = r.session(ctx, env, m, func(s *judge.Session) error {
		s.Expect(len(all))
		return r.each(ctx, len(all), 2*r.options.Jobs, func(ctx context.Context, i int) (err error) {
			p.verdicts[i], err = s.Validate(ctx, all[i].diff)
			return err
		})
	})
	return p, err
}

// timeEmpty measures the least that any judge takes which gives each candidate a container.
// It keeps as many under way as the fast pass does.
func (r *rig) timeEmpty(ctx context.Context, env *images.Environment, n int) (seconds float64, err error) {
	began := time.Now()
	err = r.each(ctx, n, 2*r.options.Jobs, func(ctx context.Context, _ int) error {
		spec := sandbox.Spec{Image: env.Ref, Command: []string{"true"}, Scratch: []string{"/work", "/tmp"}, Limits: r.options.Limits}
		container, err := r.harness.Runtime().Start(ctx, spec)
		if err != nil {
			return err
		}
		_, err = container.Wait(ctx)
		return errors.Join(err, container.Close())
	})
	return time.Since(began).Seconds(), err
}

// timeSingly alternates the two ways on an otherwise idle engine.
func (r *rig) timeSingly(ctx context.Context, hand *byHand, all []candidate, res *result) error {
	starts := []float64{0}
	for _, v := range res.rejecting.single.verdicts {
		starts = append(starts, v.Timing["container"])
	}
	// The pool is warm after twice the longest wait for a container that was seen at full load.
	pause := time.Duration((0.3 + 2*slices.Max(starts)) * float64(time.Second))
	_, err := r.session(ctx, hand.env, single, func(s *judge.Session) error {
		for i, v := range res.fast.verdicts {
			if v.Outcome != judge.TriggerFailed || len(res.warm) == r.samples {
				continue
			}
			bare, err := hand.run(ctx, s, all[i], v)
			if err != nil {
				return err
			}
			s.Expect(1)
			time.Sleep(pause)
			began := time.Now()
			if _, err := s.Validate(ctx, all[i].diff); err != nil {
				return err
			}
			res.warm, res.bare = append(res.warm, time.Since(began).Seconds()), append(res.bare, bare)
			time.Sleep(200 * time.Millisecond) // Its container is being removed.
		}
		return nil
	})
	return err
}
