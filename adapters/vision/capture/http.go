package capture

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/icholy/digest"

	"errandry/internal/endpoint"
	"errandry/internal/fault"
	"errandry/registry"
)

// webCamera reads an address that serves either one picture or Motion JPEG.
type webCamera struct {
	address   string // without the login
	login     *url.Userinfo
	transport *http.Transport
	client    *http.Client
	basic     bool // the camera has asked for the password in the clear
}

func newWebCamera(address *url.URL) *webCamera {
	bare := *address
	bare.User = nil
	c := &webCamera{address: bare.String(), login: address.User, transport: &http.Transport{}}
	c.client = &http.Client{Transport: c.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Hostname() != bare.Hostname() || len(via) > 5 {
			return fault.New(fault.InvalidConfig, "the camera redirects to %s; if that is the camera, make it the source", registry.HostOf(next.URL.String()))
		}
		return nil
	}}
	if password, _ := c.login.Password(); c.login != nil {
		c.client.Transport = &digest.Transport{Username: c.login.Username(), Password: password, Transport: c.transport}
	}
	return c
}

func (c *webCamera) read(ctx context.Context, out sink) error {
	defer c.transport.CloseIdleConnections()
	for sleep(ctx, out.due()) {
		if err := c.fetch(ctx, out); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *webCamera) fetch(ctx context.Context, out sink) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Cache-Control", "no-cache")
	if password, _ := c.login.Password(); c.basic {
		request.SetBasicAuth(c.login.Username(), password)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return c.unreachable(endpoint.Cause(err))
	}
	defer response.Body.Close()

	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized && c.login != nil && !c.basic && offersBasic(response):
		c.basic = true
		return nil
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return errLogin
	case status != http.StatusOK:
		return fault.New(fault.Unavailable, "the camera answered HTTP %d %s; check its address", status, http.StatusText(status))
	case strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "multipart/"):
		return readParts(response.Body, out)
	}
	return readPicture(response.Body, response.ContentLength, out)
}

func (c *webCamera) unreachable(cause error) error {
	if Hopeless(cause) {
		return cause
	}
	fix := "check its address, and that it is on"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted {
		fix = "give it a certificate that this machine trusts, or use its RTSP or HTTP address"
	}
	return fault.New(fault.Unavailable, "the camera at %s cannot be reached: %w; %s", registry.HostOf(c.address), cause, fix)
}

func offersBasic(response *http.Response) bool {
	return slices.ContainsFunc(response.Header.Values("Www-Authenticate"), func(challenge string) bool {
		return strings.HasPrefix(strings.ToLower(challenge), "basic")
	})
}
