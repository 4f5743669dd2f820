// Package logfile reads a table of samples, as loggers and spreadsheets save
// it, in constant memory.
//
// The start of the file settles its layout: separator, header, decimal mark
// and the spelling of times. The rest is parsed in blocks on several cores and
// handed over in order. A row with a bad cell is left out and counted, and the
// next good row is marked as following a gap; nothing is ever read as zero.
//
// Messages name the options of `gainkeeper learn`: --column NAME=HEADER,
// --time and --decimal.
package logfile
