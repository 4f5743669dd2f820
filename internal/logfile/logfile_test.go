package logfile_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"gainkeeper/internal/logfile"
	"gainkeeper/internal/testenv"
)

var signals = []string{"temp", "heat"}

// read spells the rows out, with a bar at each gap.
func read(text string, opts logfile.Options) (string, logfile.Summary, error) {
	var rows strings.Builder
	summary, err := logfile.Read(context.Background(), strings.NewReader(text), signals, opts, func(row logfile.Row) {
		if row.Gap {
			rows.WriteString("|")
		}
		fmt.Fprint(&rows, row.Values)
	})
	return rows.String(), summary, err
}

const clean = "temp,heat\n21.5,0\n-3.25,1200\n22,40\n"

var byNumber = logfile.Options{Columns: map[string]string{"temp": "1", "heat": "2"}}

var sameLog = map[string]string{
	"clean":              clean,
	"CRLF, no last end":  "temp,heat\r\n21.5,0\r\n-3.25,1200\r\n22,40",
	"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
	"BOM":                "\ufeff" + clean,
	"decimal comma":      "temp;heat\n21,5;0\n−3,25;1.200\n22;40\n",
	"quoted comma":       "temp,heat\n\"21,5\",0\n\"-3,25\",1200\n22,40\n",
	"thousands":          "temp,heat\n21.5,0\n-3.25,\"1,200\"\n22,40\n",
	"no-break thousands": "temp\theat\n21,5\t0\n-3,25\t1\u00a0200\n22\t40\n",
	"aligned":            "  temp (°C)   heat [%]\n  21.5    0\n -3.25 \t 1.2e3 \n    22   40\n",
	"aligned by tabs":    "temp\theat\n21.5\t\t0\n-3.25\t\t1200\n22\t\t40\n",
	"names with spaces":  "temp  he at\n21.5  0\n-3.25  1200\n22  40\n",
	"other columns":      "Note|HEAT |Temp (\xb0C)|\n\"a|\"\"b\"| off | 21.5 |\n|1200|-3.25|\nrun 2|40|22|\n",
	"titles and units":   "sep=,\nOven report,\nRate,10\n\nValues,\ntemp,heat\n°C,%\n21.5,0\n\n  \n-3.25,1200\n# door shut\n22,40\n,\n,\n",
	"numpy":              "# temp heat\n2.150000000000000000e+01 0.0e+00\n-3.25e+00 1.2E+03\n22. +40\n",
	"fenced":             "```csv\n" + clean + "```\n",
	"total":              "run,temp,heat\na,21.5,0\na,-3.25,1200\na,22,40\nTotal,40.25,1240\n",
}

func TestSpellingsOfOneLog(t *testing.T) {
	const want = "|[21.5 0][-3.25 1200][22 40]"
	check := func(name, text string, opts logfile.Options) {
		if got, _, err := read(text, opts); got != want || err != nil {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
	for name, text := range sameLog {
		check(name, text, logfile.Options{})
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	check("UTF-16", wide, logfile.Options{})
	check("no header", "21.5,0\n-3.25,1200\n22,40\n", byNumber)
	check("title, no header", "Run 7\n21.5;0\n-3.25;1200\n22;40\n", byNumber)
	check("header, by number", clean, byNumber)
	check("renamed", "a,b\n21.5,0\n-3.25,1200\n22,40\n", logfile.Options{Columns: map[string]string{"temp": "A", "heat": "2"}})
	check("stated mark", "temp;heat\n21,500;0\n-3,250;1200\n22;40\n", logfile.Options{Decimal: "comma"})
}

func TestBadRowsLeaveGaps(t *testing.T) {
	for _, row := range []string{"NaN,1", "inf,1", ",1", "1,", "1", "1,2,3", "n/a,1", "#N/A,1", "1e200,1", "1e999,1", "0x10,1", "1_0,1", "ca. 5,1", "5-,1", "(5),1", "1e,1", "-,1", "temp,heat", "\"1,2"} {
		got, summary, err := read("temp,heat\n1.5,2\n3,4\n"+row+"\n5,6\n7,8\n", logfile.Options{})
		if got != "|[1.5 2][3 4]|[5 6][7 8]" || err != nil || summary.BadRows != 1 || summary.Gaps != 1 || !strings.HasPrefix(summary.FirstBad, "line 4: ") {
			t.Errorf("%s: got %s, %+v, %v", row, got, summary, err)
		}
	}
	if got, _, _ := read("temp,heat\n1,2\n,\n3,4\n", logfile.Options{}); got != "|[1 2]|[3 4]" {
		t.Errorf("bare separators may be a lost sample, but got %s", got)
	}
	if _, summary, _ := read("temp,heat\nn/a,2\n1,2\n3,4\n", logfile.Options{}); summary.BadRows != 1 {
		t.Errorf("a bad first row must be counted: %+v", summary)
	}
}

func TestTimeShowsGapsAndThePeriod(t *testing.T) {
	start := time.Date(2027, 3, 12, 23, 59, 50, 0, time.UTC)
	spelt := func(layout string) func(time.Time) string {
		return func(at time.Time) string { return at.Format(layout) }
	}
	for _, c := range []struct {
		header string
		spell  func(time.Time) string
	}{
		{"time", spelt(time.RFC3339)}, {"Timestamp", spelt("2006-01-02 15:04:05.000")}, {"time", spelt("02/01/2006 15:04:05")},
		{"time", spelt("1/2/2006 3:04:05 PM")}, {"Date", spelt("02.01.2006 15:04:05")}, {"time", spelt("2 Jan 2006 15:04:05")}, {"Time", spelt("15:04:05")},
		{"time", func(at time.Time) string { return at.In(time.FixedZone("", 3600*(at.Second()%2))).Format(time.RFC3339) }},
		{"t (ms)", func(at time.Time) string { return fmt.Sprint(at.Sub(start).Milliseconds()) }},
		{"time", func(at time.Time) string { return fmt.Sprint(at.UnixMilli()) }},
		{"time", func(at time.Time) string { return fmt.Sprintf("%.9f", 25569+float64(at.Unix())/86400) }},
	} {
		text := c.header + ",temp,heat\n"
		for i, seconds := range []int{0, 5, 10, 20, 25, 25, 30} {
			text += fmt.Sprintf("%s,%d,0\n", c.spell(start.Add(time.Duration(seconds)*time.Second)), i)
		}
		got, summary, err := read(text, logfile.Options{Tick: 5 * time.Second})
		if got != "|[0 0][1 0][2 0]|[3 0][4 0]|[5 0][6 0]" || err != nil || summary.Period.Round(time.Millisecond) != 5*time.Second || summary.UnitAssumed {
			t.Errorf("%sgot %s, %+v, %v", text, got, summary, err)
		}
	}
}

func TestCountsAndCoarseStamps(t *testing.T) {
	got, summary, _ := read("tick,time,temp,heat\n1,0,1,0\n2,1.9,2,0\n3,2,3,0\n5,3,4,0\n", logfile.Options{})
	if got != "|[1 0][2 0][3 0]|[4 0]" || summary.Period != time.Second || !summary.UnitAssumed {
		t.Errorf("a count must outrank jittery stamps: %s, %+v", got, summary)
	}
	got, summary, _ = read("time,temp,heat\n0,1,0\n0,2,0\n1,3,0\n1,4,0\n9,5,0\n9,6,0\n", logfile.Options{})
	if got != "|[1 0][2 0][3 0][4 0]|[5 0][6 0]" || !summary.CoarseTime {
		t.Errorf("coarse stamps: %s, %+v", got, summary)
	}
}

// An export starts like this when the daemon has waited for its plant.
func TestLogThatStartsWithNoReadings(t *testing.T) {
	text := "time,tick,temp,heat,heat_sent,cost,mode,gain\n"
	for tick := range 1002 {
		reading := ",,0,,safe"
		if tick >= 1000 {
			reading = "45.125,3,3,0.5,auto"
		}
		text += fmt.Sprintf("%s,%d,%s,0\n", time.Unix(int64(tick), 0).UTC().Format(time.RFC3339), tick, reading)
	}
	if got, summary, err := read(text, logfile.Options{}); got != "|[45.125 3][45.125 3]" || summary.BadRows != 1000 {
		t.Errorf("got %s, %+v, %v", got, summary, err)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "empty",
		"temp,heat\n":                      "no rows",
		"PK\x03\x04\x14\x00":               "not a text file",
		"a,heat\n1,2\n":                    `no column "temp": the columns are 1 "a", 2 "heat". Choose one by header or number with --column temp=`,
		"1 2\n3 4\n":                       "2 columns and no header",
		"Temp (C),Temp (F),heat\n1,2,3\n":  `could be column 1 "Temp (C)" or 2 "Temp (F)"`,
		"temp;heat\n1;2\n1,234;2\n":        `line 3: column 1 "temp" holds "1,234", which could have a decimal mark`,
		"temp;heat\n1.234;2\n":             "--decimal",
		"temp,heat\n21,5,40\n21,7,41\n":    "line 1: the header has 2 names, but the rows have 3 cells",
		"temp,heat\n21 °C,4\n22 °C,5\n":    `line 2: column 1 "temp" holds "21 °C"`,
		"time,temp,heat\n2,1,1\n1,1,1\n":   "runs backwards",
		"time,temp,heat\nnoon,1,1\n":       "--time none",
		clean + strings.Repeat("1", 1<<19): "line 5 is longer",
	} {
		if _, _, err := read(text, logfile.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestNumbersReadAsStrconvReadsThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spelt := rapid.StringMatching(`[-+]?[0-9]{1,12}(\.[0-9]{0,12})?([eE][-+]?[0-7]?[0-9])?`).Draw(t, "number")
		want, _ := strconv.ParseFloat(spelt, 64)
		text := "temp;heat\n" + spelt + ";0.5\n"
		for _, text := range []string{text, strings.ReplaceAll(text, ".", ",")} {
			if got, _, err := read(text, logfile.Options{}); got != fmt.Sprint("|", []float64{want, 0.5}) {
				t.Fatalf("%q: got %s, %v", text, got, err)
			}
		}
	})
}

func TestLongLogKeepsItsOrderAndGaps(t *testing.T) {
	const rows = 300_000
	text := []byte("temp,heat\n")
	for i := range rows {
		if i%2 == 1 && i > rows/2 { // some of these end a block
			text = append(text, "unavailable,0\n"...)
		} else {
			text = fmt.Appendf(text, "%d,0.5\n", i)
		}
	}
	last := -2.0
	summary, err := logfile.Read(t.Context(), bytes.NewReader(text), signals, logfile.Options{}, func(row logfile.Row) {
		if v := row.Values[0]; v <= last || row.Gap != (v != last+1) || row.Line != int(v)+2 {
			t.Fatalf("%+v after %v", row, last)
		}
		last = row.Values[0]
	})
	if err != nil || summary.BadRows != rows/4 || summary.Rows != rows-rows/4 {
		t.Errorf("%+v, %v", summary, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := logfile.Read(ctx, bytes.NewReader(text), signals, logfile.Options{}, func(logfile.Row) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestPublishedLogs(t *testing.T) {
	for _, c := range []struct {
		file, temp, heat string
		rows             int
		period           time.Duration
		first            []float64
	}{
		{"tclab_mimo_steps.txt", "Temperature 1", "heater_1", 599, time.Second, []float64{20.83, 0}},
		{"tclab_mimo_random.txt", "Temperature 2", "Heater 2", 201, 3 * time.Second, []float64{19.71, 0}},
		{"cascaded_tanks.csv", "yEst", "uEst", 1024, 0, []float64{5.205, 3.2567}},
		{"daisy_dryer.dat", "2", "1", 1000, 0, []float64{4.7660989, 6.41}},
	} {
		var first []float64
		opts := logfile.Options{Columns: map[string]string{"temp": c.temp, "heat": c.heat}}
		summary, err := logfile.ReadFile(t.Context(), testenv.Data(t, "logs/"+c.file), signals, opts, func(row logfile.Row) {
			if first == nil {
				first = slices.Clone(row.Values)
			}
		})
		if err != nil || summary.Rows != c.rows || summary.BadRows != 0 || summary.Period.Round(20*time.Millisecond) != c.period || !slices.Equal(first, c.first) {
			t.Errorf("%s: %+v, first row %v, %v", c.file, summary, first, err)
		}
		t.Logf("%s: %+v", c.file, summary)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range sameLog {
		f.Add(text, false)
	}
	f.Add("tick,time,temp,heat\n1,2027-03-04T08:15:00Z,1,2\n2,2027-03-04T08:15:01Z,1,2\n", true)
	f.Fuzz(func(t *testing.T, text string, numbered bool) {
		var opts logfile.Options
		if numbered {
			opts = byNumber
		}
		rows, line := 0, 0
		summary, err := logfile.Read(t.Context(), strings.NewReader(text), signals, opts, func(row logfile.Row) {
			if sum := row.Values[0] + row.Values[1]; math.IsNaN(sum) || math.IsInf(sum, 0) || row.Line <= line {
				t.Fatalf("%+v after line %d", row, line)
			}
			rows, line = rows+1, row.Line
		})
		if err == nil && (rows == 0 || summary.Rows != rows || summary.Gaps >= rows || summary.Period < 0) {
			t.Fatalf("%d rows, but %+v", rows, summary)
		}
	})
}

// BenchmarkMillionRows reads six columns, as a logger and as NumPy write them.
func BenchmarkMillionRows(b *testing.B) {
	for _, format := range []string{"%.6f", "%.18e"} {
		var rows []byte
		for i := range 6000 {
			rows = append(fmt.Appendf(rows, format, rand.NormFloat64()), ",,,,,\n"[i%6])
		}
		b.Run(format, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				parts := []io.Reader{strings.NewReader("a,b,c,d,e,f\n")}
				for range 1000 {
					parts = append(parts, bytes.NewReader(rows))
				}
				if _, err := logfile.Read(b.Context(), io.MultiReader(parts...), strings.Split("a,b,c,d,e,f", ","), logfile.Options{}, func(logfile.Row) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
