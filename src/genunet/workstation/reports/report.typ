// A report and its addenda. `parts` holds the content of each, newest first.
#let data = json(bytes(sys.inputs.report))
#let is-draft = data.parts.first().signature == none
#let retracted = data.parts.first().at("retracted", default: none)
#let stamp = if is-draft [DRAFT] else if retracted != none [RETRACTED]
#let (muted, rule, accent, alert) = (luma(90), luma(200), rgb("#1f4e73"), rgb("#a8321f"))

#set document(title: "Brain tumor MRI report", author: "genunet")
#set text(font: data.fonts, fallback: false, size: 9.5pt, number-width: "tabular")
#set par(leading: 0.62em, spacing: 0.95em)
#show heading.where(level: 1): set text(16pt, weight: 600)
#show heading.where(level: 2): set text(8.5pt, weight: 600, fill: accent, tracking: 0.05em)
#show heading.where(level: 2): it => block(above: 1.7em, below: 0.95em, sticky: true, upper(it.body))
// A word longer than a line would run off the page.
#show regex("[!-~]{40,}"): word => word.text.clusters().map(box).join()

#let small(body) = text(8pt, fill: muted, body)
#let name(value) = "\u{2068}" + value + "\u{2069}"
#let right-to-left = regex("^\P{L}*[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}]")

// Each line runs in the direction of its first letter.
#let prose(value) = for line in value.split("\n") {
  if line.trim() == "" { v(0.5em) } else {
    set text(dir: if line.contains(right-to-left) { rtl } else { ltr })
    block(width: 100%, spacing: 1em, align(start, line))
  }
}

#let band(body) = block(
  width: 100%, inset: (x: 7pt, y: 5pt), spacing: 6pt, stroke: 0.7pt + alert,
  text(8.5pt, fill: alert, weight: 600, body),
)

#let header(part, later) = {
  let patient = part.patient
  grid(
    columns: (1fr, auto), column-gutter: 1.5em, row-gutter: 0.8em, align: (left, right),
    text(11pt, weight: 600, name(patient.name)), [Exam of #part.exam.date],
    [ID #name(patient.id) · Born #patient.born #if patient.sex != "" [· #patient.sex]],
    small(part.exam.code),
  )
  block(spacing: 7pt, line(length: 100%, stroke: 0.5pt + rule))
  if is-draft { band[DRAFT: not signed, and may change.] }
  if retracted != none { band(retracted) }
  let signed = later.filter(other => other.signature != none)
  if signed.len() > 0 {
    let newest = signed.first()
    band[Amended: read #lower(newest.title) first, at the front.
      #if newest.version != part.version [Outline version #part.version and its measurements are superseded.]
      #if newest.compared != part.compared [Its comparison with earlier visits is superseded.]]
  }
}

#let footer(part) = context small(grid(
  columns: (1fr, auto),
  [For research; not a medical device. #if data.spelled_out [\[U+…\] is the number of a character that no font here has.]],
  [#part.title · Page #counter(page).display("1 of 1", both: true)],
))

#let comparison(told) = {
  [== Comparison with earlier visits]
  par[#text(weight: 600, told.headline) #(told.events + told.doubts).join(" ")]
  if told.volumes.len() > 0 { text(8.5pt, list(..told.volumes)) }
  for (title, lines) in (("Arithmetic", told.arithmetic), ("To weigh", told.cautions)) {
    if lines.len() > 0 { block(par(leading: 0.45em, small[*#title.* #lines.join(" ")])) }
  }
}

#let measurements(part) = {
  let outline = part.outline
  [== Measurements, outline version #part.version]
  block(sticky: true, grid(
    columns: (1fr,) * 3, column-gutter: 6pt, inset: 8pt, fill: luma(244),
    ..outline.totals.map(((region, volume)) => [#small(region) \ #text(12pt, weight: 600, volume)]),
  ))
  if outline.rows.len() > 0 {
    set text(8.5pt)
    table(
      columns: (auto, 1fr, 1fr, 1fr, 1fr, 1.25fr, 1.25fr), inset: (x: 4pt, y: 4.5pt),
      align: (x, _) => bottom + if x < 2 { left } else { right },
      stroke: (_, y) => (bottom: 0.4pt + if y == 0 { muted } else { rule }),
      table.header(..outline.columns.map(small)),
      ..outline.rows.flatten(),
    )
    small(outline.note)
  }
  if outline.warnings.len() > 0 {
    [== Warnings from the automatic processing]
    list(..outline.warnings)
  }
}

#let key-images(part) = block(above: 1.7em, breakable: false, {
  [== Key images]
  grid(
    columns: (1fr,) * 3, column-gutter: 5pt, row-gutter: 9pt,
    ..part.images.zip(part.jpegs).map(((about, jpeg)) => stack(
      spacing: 4pt, image(bytes(jpeg), width: 100%, alt: about.caption), small(about.caption),
    )),
  )
  small(part.outline.legend.map(
    tissue => box[#box(fill: rgb(tissue.color), width: 6pt, height: 6pt) #tissue.name],
  ).join(h(1.4em)))
})

#let signature(part) = block(
  above: 1.7em, width: 100%, inset: 9pt, stroke: 0.5pt + rule, breakable: false,
  {
    if part.signature == none { text(fill: alert, weight: 600)[Not signed.] } else [
      Signed electronically by #text(weight: 600, name(part.signature.name)) on #part.signature.time.
    ]
    let history = if part.outline == none { ("The outline is unchanged.",) } else { part.outline.history }
    parbreak()
    small[Outline version #part.version. #history.join(" ")]
    parbreak()
    small(part.intended_use)
  },
)

#for (index, part) in data.parts.enumerate() {
  let head = header(part, data.parts.slice(0, index))
  // Long names make a tall header, and the text must start below it.
  context page(
    paper: "a4",
    margin: (x: 20mm, top: 17mm + measure(head, width: 170mm).height, bottom: 20mm),
    header: head, header-ascent: 5mm, footer: footer(part),
    foreground: rotate(-40deg, text(85pt, weight: 700, fill: alert.transparentize(88%), stamp)),
    {
      let is-original = index == data.parts.len() - 1
      heading(if is-original [Brain tumor MRI report] else { part.title })
      if part.contradictions.len() > 0 {
        band[Check the patient: this exam's DICOM headers give #part.contradictions.join(", ").]
      }
      for section in part.sections {
        if is-original { heading(level: 2, section.title) }
        prose(section.text)
      }
      if part.comparison != none { comparison(part.comparison) }
      if part.outline != none { measurements(part) }
      signature(part)
      if part.images.len() > 0 { key-images(part) }
    },
  )
}

#if data.original != none {
  pdf.attach(
    "superseded-original.pdf", bytes(data.original), relationship: "supplement",
    mime-type: "application/pdf", description: "The report as first signed, without its addenda",
  )
}
