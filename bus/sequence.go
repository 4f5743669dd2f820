package bus

// Order says how a message's seq relates to those before it.
type Order uint8

// The orders. Only Next may be paired with the message before it.
const (
	Stale   Order = iota // doubled or late: drop it
	Next                 // follows the last one directly
	Gap                  // the first ever, or some were missed
	Restart              // the plant has started counting again
)

func (o Order) String() string { return [...]string{"stale", "next", "gap", "restart"}[o] }

const (
	// A message this far behind is more likely from a new run than late.
	farBehind = 16
	// How many rising messages in a row, all behind, prove a restart.
	farProof, nearProof = 3, 6
)

// Sequence orders messages by seq. The zero value is ready.
//
// A restart is recognised at once from seq 0 (after seq 3 or more) or from a
// seq 1 that is far behind. If those were lost, it is recognised from a run of
// rising numbers with nothing from the old run between them.
type Sequence struct {
	started bool
	last    uint64
	behind  uint64 // the latest stale seq
	rising  int    // the length of the run that ends there
}

// Accept classifies seq, and moves on to it unless it is Stale.
func (s *Sequence) Accept(seq uint64) Order {
	order := s.classify(seq)
	if order != Stale {
		*s = Sequence{started: true, last: seq}
	}
	return order
}

func (s *Sequence) classify(seq uint64) Order {
	switch {
	case s.started && seq > s.last && seq-s.last == 1 && s.rising < farProof:
		return Next
	case !s.started || seq > s.last:
		return Gap // also after a short restart that caught up before it was proved
	case seq == s.last:
		return Stale
	}
	if seq < s.behind {
		s.rising = 0
	}
	if seq > s.behind || s.rising == 0 {
		s.rising++
	}
	s.behind = seq
	far := s.last-seq >= farBehind
	if seq == 0 && s.last >= 3 || far && (seq == 1 || s.rising >= farProof) || s.rising >= nearProof {
		return Restart
	}
	return Stale
}
