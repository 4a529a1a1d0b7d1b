package postgres

import (
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	channel = "errandry"
	// topicsEach keeps a notification under PostgreSQL's limit of 8,000 bytes.
	topicsEach = 90
)

// announcements packs topics for the other processes.
func (s *Store) announcements(topics []string) (payloads []string) {
	for some := range slices.Chunk(topics, topicsEach) {
		payloads = append(payloads, s.self+" "+strings.Join(some, " "))
	}
	return payloads
}

// listen fires here the topics that other processes commit. While it is cut off,
// it wakes everyone each second instead, so a lost notification only costs time.
func (s *Store) listen() {
	for {
		err := s.relay()
		if s.background.Err() != nil {
			return
		}
		slog.Warn("lost the database's notifications", "error", err)
		s.FireAll()
		select {
		case <-time.After(time.Second):
		case <-s.background.Done():
		}
	}
}

func (s *Store) relay() error {
	ctx := s.background
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		return err
	}
	s.FireAll()
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			s.pool.Reset() // its connections are most likely dead too
			return err
		}
		if words := strings.Fields(notification.Payload); len(words) > 0 && words[0] != s.self {
			s.Fire(words[1:]...)
		}
	}
}
