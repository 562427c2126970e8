"""`course gradebook`: a term's marks, from the grade books of its labs to a file for Canvas or Moodle.

students, roster, matching      the class, and which of them a submission is from
labs, books                     a lab's attempts, from our grade books, nbgrader's or Gradescope's
downloads, writing              the marking page's CSV, and which written mark stands
policy, adjustments             the instructor's weights, late rule and changes
lab_marks, held, totals         a student's mark for a lab, what Canvas or Moodle holds already, and the term
exports                         the three tables
"""
