// Package gate holds the checks that every gain passes, whoever proposed it:
//
//  1. the model class fits the data;
//  2. the plants that the data still allows can be drawn;
//  3. the gain stabilises every draw;
//  4. its H∞ norm is below the bound on every draw;
//  5. it is better than the running gain.
//
// A gain designed on a fitted model always stabilises that model, so only the
// draws protect the plant. An error, a NaN or a cancelled context is a refusal.
// The verdict is a statistical statement about a linear plant, not a proof.
package gate
