// Package learner turns a loop's records into checked gains: it keeps the
// data's statistics, chooses the lags, fits a model, runs a method (LEQG, IDCE
// or DPG), puts the candidate through the gate, steers the probing, notices when
// the plant changes, and says what it is waiting for.
//
// It does no I/O, reads no clock and starts no goroutines. The caller must
//
//   - pass every controller.Record to Observe, in order; a missing one is a gap;
//   - call Round when Due;
//   - Observe whatever arrived during the round, and only then call Take, so
//     that a gain computed before a plant change is never released;
//   - give the commands to the controller, which may still refuse them;
//   - use a Learner from one goroutine at a time.
//
// Batch does the same for a finished log.
package learner
