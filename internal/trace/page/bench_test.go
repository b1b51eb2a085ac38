package page_test

import (
	"testing"

	"probesh/internal/testrig"
)

// BenchmarkAMillionCalls gives the figures of docs/performance.md. An operation is writing the page.
func BenchmarkAMillionCalls(b *testing.B) {
	recording, path := busy(1_000_000, 16), ""
	for b.Loop() {
		path = pageOf(b, recording)
	}
	b.ReportMetric(float64(len(testrig.ReadFile(b, path)))/1e6, "MB")

	open(b, pageOf(b, server())) // a browser's first page pays for starting it
	opened := open(b, path)
	b.ReportMetric(evaluate[float64](opened, "performance.now()"), "ms-to-open")

	opened.clickAt(lanes, 0.5, rowAt(0))
	b.ReportMetric(evaluate[float64](opened, `(async () => {
		const began = performance.now(), keys = "wwwwwwwwwwddddd" + "aaaaassssssssss";
		for (const key of keys) {
			document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key}));
			await new Promise(requestAnimationFrame);
		}
		return (performance.now() - began) / keys.length;
	})()`), "ms/frame")
}
