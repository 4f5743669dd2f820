package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"sync"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
)

// MaxPayload is the largest payload that is read, in bytes.
const MaxPayload = 256 << 10

const (
	connectTimeout = 5 * time.Second
	writeTimeout   = 3 * time.Second
	keepAlive      = 4 * time.Second
	pingTimeout    = 3 * time.Second
	firstRetry     = 50 * time.Millisecond
	slowestRetry   = time.Second
	shortSession   = 3 * time.Second
)

// ErrRefused marks a login or subscription that the broker turned down.
var ErrRefused = errors.New("refused")

// Message is an MQTT message.
type Message struct {
	Topic    string
	Payload  []byte // in OnMessage, valid only during the call
	Retained bool   // received: stored by the broker, of unknown age; sent: to be stored
	Oversize bool   // the payload was above MaxPayload and has been left out
}

// Options say what a connection does. Every field is optional, and no callback may block.
type Options struct {
	ClientID  string // random when empty
	Will      *Message
	Subscribe []string // topic filters, at QoS 0

	// OnMessage and OnIdle run in order on the goroutine that reads the
	// socket. OnIdle follows the last message of those that arrived together:
	// answer there, and only the newest of a burst is answered.
	OnMessage func(Message)
	OnIdle    func()

	// OnUp runs once the subscriptions stand; with Mosquitto, after their retained messages.
	// OnDown runs when the connection is lost, and when an attempt fails for
	// a new reason. Both run in order on another goroutine. No message of a
	// lost connection comes after its OnDown, and no callback after Close.
	OnUp   func()
	OnDown func(error)
}

// Conn is a connection to a broker that keeps itself up. It is safe for concurrent use.
type Conn struct {
	endpoint endpoint
	options  Options
	topics   map[string]string // spares an allocation for each message
	out      outbox

	start    sync.Once
	closing  context.Context // ends when Close is called
	close    context.CancelFunc
	expired  context.Context // ends when Close has waited long enough
	expire   context.CancelFunc
	done     chan struct{}
	flushErr error

	mu      sync.Mutex
	failure error         // why the connection is down; nil while it is up
	changed chan struct{} // closed and replaced when failure changes
}

var (
	errNoAnswer     = errors.New("no answer yet")
	errSilent       = errors.New("the broker did not answer in time")
	errNotConnected = errors.New("not connected to the broker")
)

// New reads the broker's secrets and prepares a connection. Nothing happens until Start.
func New(broker Broker, options Options) (*Conn, error) {
	e, err := broker.resolve()
	if err != nil {
		return nil, err
	}
	if options.ClientID == "" {
		options.ClientID = "gainkeeper" + rand.Text()[:13] // every broker takes 23 letters and digits
	}
	if options.OnMessage == nil {
		options.OnMessage = func(Message) {}
	}
	if options.OnIdle == nil {
		options.OnIdle = func() {}
	}
	c := &Conn{
		endpoint: e, options: options, topics: map[string]string{}, out: outbox{wake: make(chan struct{}, 1)},
		done: make(chan struct{}), flushErr: errNotConnected, changed: make(chan struct{}),
	}
	c.failure = c.named(errNoAnswer)
	for _, topic := range options.Subscribe {
		c.topics[topic] = topic
	}
	c.closing, c.close = context.WithCancel(context.Background())
	c.expired, c.expire = context.WithCancel(context.Background())
	return c, nil
}

// Start connects in the background, and reconnects until Close.
func (c *Conn) Start() { c.start.Do(func() { go c.run() }) }

// Wait returns once the connection is up and subscribed. It gives up at a
// refusal, or when ctx ends, with the reason why the connection is down.
func (c *Conn) Wait(ctx context.Context) error {
	for {
		c.mu.Lock()
		failure, changed := c.failure, c.changed
		c.mu.Unlock()
		if failure == nil || errors.Is(failure, ErrRefused) {
			return failure
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return failure
		}
	}
}

// Close sends what waits and disconnects, which cancels the will. It returns
// nil only if the broker confirmed within timeout that it had read everything.
func (c *Conn) Close(timeout time.Duration) error {
	c.start.Do(func() { close(c.done) })
	defer c.expire()
	defer time.AfterFunc(timeout, c.expire).Stop()
	c.close()
	<-c.done
	return c.flushErr
}

func (c *Conn) named(err error) error { return fmt.Errorf("broker %s: %w", c.endpoint.address, err) }

func (c *Conn) report(failure error) {
	c.mu.Lock()
	repeated := failure != nil && c.failure != nil && failure.Error() == c.failure.Error()
	c.mu.Unlock()
	switch {
	case failure == nil && c.options.OnUp != nil:
		c.options.OnUp()
	case failure != nil && !repeated && c.options.OnDown != nil:
		c.options.OnDown(failure)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.changed)
	c.failure, c.changed = failure, make(chan struct{})
}

func (c *Conn) run() {
	defer close(c.done)
	retry, shortSessions := firstRetry, 0
	for {
		lasted, err := c.session()
		if c.closing.Err() != nil {
			return
		}
		var network *net.OpError
		if errors.As(err, &network) {
			err = network.Err // without the local port, which differs at each attempt
		}
		switch {
		case lasted >= shortSession:
			retry, shortSessions = firstRetry, 0
		case lasted > 0:
			if shortSessions++; shortSessions >= 3 {
				err = fmt.Errorf("%w, again soon after connecting: does another client use the id %q?", err, c.options.ClientID)
			}
		}
		c.report(c.named(err))
		select {
		case <-time.After(retry):
			retry = min(2*retry, slowestRetry)
		case <-c.closing.Done():
			return
		}
	}
}

// session makes one connection and serves it. Each has a new paho client,
// because a reconnecting one replays what it could not send.
func (c *Conn) session() (lasted time.Duration, err error) {
	stream, socket, err := c.endpoint.dial(c.closing)
	if err != nil {
		return 0, err
	}
	l := newLink(c, stream, socket)
	defer context.AfterFunc(c.expired, func() {
		l.broken(errSilent)
		l.abort()
	})()
	lost := make(chan error, 1)
	client := paho.NewClient(c.clientOptions(l, lost))
	defer client.Disconnect(0)
	defer l.retire()

	if err := login(client); err != nil {
		return 0, err
	}
	c.out.attach(l)
	defer c.out.attach(nil)
	if err := c.subscribe(client, l); err != nil {
		return 0, err
	}
	began := time.Now()
	c.report(nil)
	var batch []byte
	for err == nil {
		select {
		case <-c.out.wake:
			batch, err = c.out.drain(l, batch, false)
		case err = <-lost:
		case <-c.closing.Done():
			c.flushErr = c.flush(client, l)
			return 0, nil
		}
	}
	return max(time.Since(began), 1), fmt.Errorf("connection lost: %w", err)
}

func (c *Conn) clientOptions(l *link, lost chan<- error) *paho.ClientOptions {
	o := paho.NewClientOptions().AddBroker("tcp://" + c.endpoint.address).
		SetCustomOpenConnectionFn(func(*url.URL, paho.ClientOptions) (net.Conn, error) { return l, nil }).
		SetClientID(c.options.ClientID).SetUsername(c.endpoint.username).SetPassword(c.endpoint.password).
		SetProtocolVersion(4).SetCleanSession(true).SetAutoReconnect(false).
		SetKeepAlive(keepAlive).SetPingTimeout(pingTimeout).SetConnectTimeout(connectTimeout).
		SetLogger(slog.New(slog.DiscardHandler)).
		SetConnectionLostHandler(func(_ paho.Client, err error) { lost <- err })
	if will := c.options.Will; will != nil {
		o.SetBinaryWill(will.Topic, will.Payload, 0, will.Retained)
	}
	return o
}

func login(client paho.Client) error {
	token := client.Connect().(*paho.ConnectToken)
	token.Wait() // bounded by the connect time-out
	switch token.ReturnCode() {
	case packets.ErrRefusedBadUsernameOrPassword, packets.ErrRefusedNotAuthorised:
		return fmt.Errorf("login %w (%w): check the username and password", ErrRefused, token.Error())
	case packets.ErrRefusedBadProtocolVersion, packets.ErrRefusedIDRejected:
		return fmt.Errorf("connection %w: %w", ErrRefused, token.Error())
	}
	return token.Error()
}

// await prefers the link's own account of a failure: paho says only that it is not connected.
func (l *link) await(token paho.Token) error {
	select {
	case <-token.Done():
		if token.Error() == nil {
			return nil
		}
	case <-l.alive.Done():
	case <-time.After(connectTimeout):
	}
	return cmp.Or(context.Cause(l.alive), token.Error(), errSilent)
}

// subscribe asks for one filter at a time, so that retained messages come in the order of Options.Subscribe.
func (c *Conn) subscribe(client paho.Client, l *link) error {
	for _, filter := range c.options.Subscribe {
		token := client.Subscribe(filter, 0, nil).(*paho.SubscribeToken)
		if err := l.await(token); err != nil {
			return fmt.Errorf("subscribing to %q: %w", filter, err)
		}
		if token.Result()[filter] == 0x80 { // paho does not count this as an error
			return fmt.Errorf("subscription to %q %w: check the broker's access list", filter, ErrRefused)
		}
	}
	if len(c.options.Subscribe) == 0 {
		return nil
	}
	return l.catchUp(client) // retained messages follow their acknowledgement
}

// catchUp leaves filters, and one that was never joined. A broker works in
// order, so its answer proves that it has dealt with everything before.
func (l *link) catchUp(client paho.Client, filters ...string) error {
	return l.await(client.Unsubscribe(append([]string{"gainkeeper/none"}, filters...)...))
}

func (c *Conn) flush(client paho.Client, l *link) error {
	if _, err := c.out.drain(l, nil, true); err != nil {
		return c.named(err)
	}
	if err := l.catchUp(client, c.options.Subscribe...); err != nil {
		return c.named(err)
	}
	client.Disconnect(uint(writeTimeout.Milliseconds()))
	return nil
}
