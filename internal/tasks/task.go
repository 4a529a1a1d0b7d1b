// Package tasks is the one lifecycle that every task goes through.
package tasks
