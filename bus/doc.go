// Package bus is the loop's side of MQTT: the connection, the native topics
// and payloads, and the mapping of an existing device's topics onto signals.
//
// [Conn] is the only type that does I/O. The others take time as an argument
// and are not safe for concurrent use.
//
//	                 daemon's side             plant's side
//	native topics    StateReader, AppendInput  AppendState, ParseInput
//	mapped topics    Sensors, Actuators        Device
//
// A value that is missing or invalid is an error or NaN, never zero.
package bus
