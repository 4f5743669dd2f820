package learner

// lanes is how many rows of a linearMap are multiplied at once.
const lanes = 4

// linearMap is a matrix laid out for many products with short vectors, where a call
// into BLAS costs more than the arithmetic. Its rows are interleaved in groups, whose
// sums stay in registers, and each group ends at its last column that is not zero.
type linearMap struct {
	groups [][][lanes]float64
	image  []float64
}

func newLinearMap(rows [][]float64) linearMap {
	groups := make([][][lanes]float64, (len(rows)+lanes-1)/lanes)
	for i, row := range rows {
		group := &groups[i/lanes]
		for j, v := range row {
			if v == 0 {
				continue
			}
			*group = append(*group, make([][lanes]float64, max(0, j+1-len(*group)))...)
			(*group)[j][i%lanes] = v
		}
	}
	return linearMap{groups, make([]float64, len(rows), lanes*len(groups))}
}

// apply returns the product with x, valid until the next call, and its squared length.
func (m *linearMap) apply(x []float64) (image []float64, squared float64) {
	for g, columns := range m.groups {
		var s0, s1, s2, s3 float64
		for j, v := range x[:len(columns)] {
			column := &columns[j]
			s0 += v * column[0]
			s1 += v * column[1]
			s2 += v * column[2]
			s3 += v * column[3]
		}
		out := m.image[g*lanes : (g+1)*lanes]
		out[0], out[1], out[2], out[3] = s0, s1, s2, s3
		squared += s0*s0 + s1*s1 + (s2*s2 + s3*s3)
	}
	return m.image, squared
}
