package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
)

// The measures of a drawing, in pixels.
const (
	laneWidth              = 250
	rowHeight              = 38
	headHeight             = 44
	markWidth              = 224
	arrowHead, arrowOffset = 7, 5
	// longestCaption is the most characters that fit across a lane.
	longestCaption = 29
)

// drawing shows a witness, with a lane for each thread and time running down.
type drawing struct {
	Width, Height int
	Lanes, Marks  []mark
	// Clash joins the two faulty marks, if there are two.
	Clash *clash
	// Waits lead from where a thread of a hang stays to the last mark of the one that it waits for.
	Waits       []arrow
	IsHang      bool
	Description string
	// Hidden counts the threads that take steps and have no lane.
	Hidden int
}

// mark is a caption centred on a point. Its class is the kind of its event.
type mark struct {
	X, Y                  int
	Class, Caption, Title string
	Faulty                bool
	waitsFor              *int
}

// arrow runs from the edge of one mark across to Gutter, along it, and to the edge of another mark.
// Its head ends at X2, and starts at Neck.
type arrow struct {
	clash
	Neck  int
	Title string
}

// clash runs across to Gutter, down between two lanes, and across again.
type clash struct{ X1, Y1, Gutter, X2, Y2 int }

func draw(w *verify.Witness) *drawing {
	if w == nil || len(w.Events) == 0 {
		return nil
	}
	d := &drawing{Width: laneWidth * len(w.Lanes), Height: headHeight, Description: Printable(steps(w)), Hidden: w.Threads - len(w.Lanes)}
	for i, lane := range w.Lanes {
		d.Lanes = append(d.Lanes, mark{X: centre(i), Caption: clip(lane, longestCaption+4), Title: OneLine(lane)})
	}
	// Arrivals wait until one of their threads goes on, so that those of one barrier share a row.
	var waiting []verify.Event
	for _, event := range w.Events {
		for len(waiting) > 0 && (event.Faulty && !isMeeting(event) || hasLane(waiting, event.Lane)) {
			waiting = d.meet(w, waiting)
		}
		if event.Skipped > 0 {
			d.Marks = append(d.Marks, mark{X: centre(event.Lane), Y: d.nextRow(), Class: "gap", Caption: fmt.Sprintf("… %d more", event.Skipped)})
		}
		if isMeeting(event) {
			waiting = append(waiting, event)
		} else {
			d.add(event, d.nextRow())
		}
	}
	for len(waiting) > 0 {
		waiting = d.meet(w, waiting)
	}
	if d.IsHang = w.Hang != nil; d.IsHang {
		d.pointAtAwaited(w)
	} else if faulty := slices.DeleteFunc(slices.Clone(d.Marks), func(m mark) bool { return !m.Faulty }); len(faulty) == 2 {
		a, b := faulty[0], faulty[1]
		d.Clash = &clash{a.X, a.Y, b.X + cmp.Compare(a.X, b.X)*laneWidth/2, b.X, b.Y}
	}
	d.Height += rowHeight / 4
	return d
}

// pointAtAwaited draws arrows to the right a little lower than those to the left, so that a ring shows both.
func (d *drawing) pointAtAwaited(w *verify.Witness) {
	last := map[int]mark{}
	for _, m := range d.Marks {
		last[m.X] = m
	}
	for _, from := range d.Marks {
		if from.waitsFor == nil {
			continue
		}
		to, drawn := last[centre(*from.waitsFor)]
		if side := cmp.Compare(to.X, from.X); drawn {
			tip := to.X - side*markWidth/2
			line := clash{from.X, from.Y + side*arrowOffset, tip - side*(arrowHead+2*arrowOffset), tip, to.Y + side*arrowOffset}
			d.Waits = append(d.Waits, arrow{line, tip - side*arrowHead, OneLine("waits for " + w.Lanes[*from.waitsFor])})
		}
	}
}

func isMeeting(event verify.Event) bool { return event.Kind == "barrier" || event.Kind == "warp" }

func hasLane(events []verify.Event, lane int) bool {
	return slices.ContainsFunc(events, func(e verify.Event) bool { return e.Lane == lane })
}

// meet draws the first arrival with those at the same call in the same block, and returns the others.
func (d *drawing) meet(w *verify.Witness, waiting []verify.Event) []verify.Event {
	identity := func(event verify.Event) string {
		_, block, _ := strings.Cut(w.Lanes[event.Lane], " of ")
		return fmt.Sprint(block, event.Location)
	}
	first, y := identity(waiting[0]), d.nextRow()
	return slices.DeleteFunc(waiting, func(event verify.Event) bool {
		if identity(event) == first {
			d.add(event, y)
		}
		return identity(event) == first
	})
}

func (d *drawing) nextRow() int {
	d.Height += rowHeight
	return d.Height - rowHeight/2
}

func (d *drawing) add(event verify.Event, y int) {
	m := mark{X: centre(event.Lane), Y: y, Class: event.Kind, Title: OneLine(event.Text), Faulty: event.Faulty, waitsFor: event.WaitsFor}
	line := ""
	if at := event.Location; at != nil {
		line, m.Title = fmt.Sprint(at.Line, ": "), OneLine(fmt.Sprintf("%s:%d: %s", pathOf(*at), at.Line, event.Text))
	}
	m.Caption = clip(line+event.Text, longestCaption)
	d.Marks = append(d.Marks, m)
}

func centre(lane int) int { return lane*laneWidth + laneWidth/2 }

func clip(text string, longest int) string {
	runes := []rune(OneLine(text))
	if len(runes) > longest {
		runes = append(runes[:longest-1], '…')
	}
	return string(runes)
}
