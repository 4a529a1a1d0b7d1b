// Package endpoint decides where credentials may be sent.
package endpoint

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"errandry/internal/fault"
)

// Client follows no redirect, so a key reaches only the address that the user wrote.
var Client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Parse checks an HTTP or HTTPS address. One that is sent credentials must be
// encrypted, unless it is on this machine. The errors never repeat the address,
// which may hold a key itself.
func Parse(raw string, credentials bool) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fault.New(fault.InvalidConfig, "the url is not an HTTP address; write it as https://HOST/PATH")
	}
	ip, _ := netip.ParseAddr(address.Hostname())
	local := ip.IsLoopback() || strings.EqualFold(address.Hostname(), "localhost")
	if (credentials || address.User != nil) && address.Scheme == "http" && !local {
		return nil, fault.New(fault.InvalidConfig, "credentials would travel to %s unencrypted; use https", address.Host)
	}
	return address, nil
}

// Cause strips the request's address from an error of Client.
func Cause(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
