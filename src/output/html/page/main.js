// Draws each section for which the trace has something.

function main() {
    const written = data.summary.amplification;
    /** @type {[string, unknown, () => void][]} */
    const sections = [
        ['header', true, showHeader],
        ['warnings', data.summary.warnings.length, showWarnings],
        ['profile', data.profile.rows.length, showProfile],
        ['findings', true, showFindings],
        ['flames', data.flames.flames.length, showFlames],
        ['toolbar', sources.length, showToolbar],
        ['slowest', data.slowest.calls.length || data.slowest.ios.length, showSlowest],
        ['devices', deviceSources.length, showDevices],
        ['commands', data.summary.commands.length, showCommands],
        ['processes', data.owners.processes.count, showProcesses],
        ['files', data.owners.files.count, showFiles],
        ['call-types', data.summary.calls.length, showCallTypes],
        // Another tool's trace cannot tell what the writes were.
        ['amplification', written.disk_bytes > written.other_bytes, showAmplification],
        ['timeline', sources.length, showTimeline],
    ];

    readAddress();
    for (const [id, hasContent, show] of sections) {
        if (hasContent)
            show();
        else
            byId(id).remove();
    }
    fitWidths();
    followAddress();

    let width = document.body.clientWidth;
    new ResizeObserver(() => {
        if (width !== document.body.clientWidth)
            requestAnimationFrame(drawView);
        width = document.body.clientWidth;
    }).observe(document.body);
}

main();
