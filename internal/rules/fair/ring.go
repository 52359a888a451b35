package fair

import "slices"

// Ring is a round robin. Its zero value is empty.
type Ring[T comparable] struct {
	order []T
	in    map[T]bool
}

// Len returns how many are waiting.
func (r *Ring[T]) Len() int { return len(r.order) }

// Has reports whether x is waiting.
func (r *Ring[T]) Has(x T) bool { return r.in[x] }

// First returns whose turn it is. The ring must not be empty.
func (r *Ring[T]) First() T { return r.order[0] }

// Last returns who has just joined, or been served. The ring must not be empty.
func (r *Ring[T]) Last() T { return r.order[len(r.order)-1] }

// FirstThat returns the first who can take a turn. Those ahead of it keep their places.
func (r *Ring[T]) FirstThat(can func(T) bool) (x T, found bool) {
	i := slices.IndexFunc(r.order, can)
	if i < 0 {
		return x, false
	}
	return r.order[i], true
}

// Join puts x at the back, unless it is waiting already.
func (r *Ring[T]) Join(x T) {
	if r.in == nil {
		r.in = map[T]bool{}
	}
	if !r.in[x] {
		r.in[x], r.order = true, append(r.order, x)
	}
}

// Leave takes x out, if it is there.
func (r *Ring[T]) Leave(x T) {
	switch {
	case !r.in[x]:
	case r.order[0] == x:
		r.order = r.order[1:]
	case r.order[len(r.order)-1] == x:
		r.order = r.order[:len(r.order)-1]
	default:
		i := slices.Index(r.order, x)
		r.order = slices.Delete(r.order, i, i+1)
	}
	delete(r.in, x)
}

// Served sends x to the back.
func (r *Ring[T]) Served(x T) {
	if len(r.order) != 1 || r.order[0] != x {
		r.Leave(x)
		r.Join(x)
	}
}
