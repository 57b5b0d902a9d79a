(** * The checker of ranking functions is sound
    Not trusted. A thread that takes infinitely many steps stays, from some time on, in a waiting loop. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Import Onward.
From Cuq Require Runs.
Import ListNotations.

Section Ranking.
Context {view : viewpoint} {trace : endless}.
Variables (ranks : list (positive * term)) (waiting : list loop).

Hypothesis leaves_each : forall blocks i, In blocks waiting -> ~ ~ exists exit, yet_to_leave (Some blocks) exit i.

Definition is_known (x : context) (fact : term) : Prop :=
  forall env rest held ghost, fits env x rest held ghost -> holds L env fact.

Definition tracks (tracked : option context) (x : context) : Prop := tracked = None \/ tracked = Some x.

Lemma one_is_known (x : context) : is_known x one.
Proof. discriminate. Qed.

Lemma tracks_map (f : context -> context) {tracked : option context} {x : context} :
  tracks tracked x -> tracks (option_map f tracked) (f x).
Proof. intros [-> | ->]; [now left|now right]. Qed.

Lemma still_tracked {tracked : option context} {y : context} {within : option loop} {exit i : nat} :
  tracks tracked y -> yet_to_leave (still_in within (entered y)) exit i ->
  yet_to_leave (still_in within match tracked with Some after => entered after | None => None end) exit i.
Proof. intros [-> | ->] pending; [now destruct within|exact pending]. Qed.

Lemma last_fact_known {moves : list move} {y : context} {more : list summary} :
  forall {x found}, run_moves k c o claimed moves x found = Some (y, more) -> is_known y (last_fact moves).
Proof.
  induction moves as [|m others IH]; cbn [run_moves]; intros x found ran; [apply one_is_known|].
  succeeds ran as [[z new]|] moved. destruct m as [| | |fact why| | | |]; try exact (IH _ _ ran).
  destruct others; [|exact (IH _ _ ran)]. injection ran as <- _. cbn [run_move] in moved.
  succeeds moved as [|] proved. injection moved as <- _. intros env rest held ghost fitting.
  generalize (fits_facts fitting (next_fact x)). unfold fact_of. cbn [assume facts]. now rewrite PositiveMap.gss.
Qed.

Lemma moves_onward {frame : valuation -> Prop} {moves : list move} {y : context} {more : list summary} {exit : nat} :
  forall {x found tracked within i}, run_moves k c o claimed moves x found = Some (y, more) -> tracks tracked x ->
  reached frame x i -> yet_to_leave within exit i ->
  ~ ~ exists j, remain (existsb is_jump moves) i j /\ reached frame y j /\
                tracks (fst (follow k c o claimed moves tracked within)) y /\
                yet_to_leave (snd (follow k c o claimed moves tracked within)) exit j.
Proof.
  induction moves as [|m others IH]; cbn [run_moves existsb follow];
    intros x found tracked within i ran same here pending.
  { injection ran as -> _. intros none. apply none. exists i. cbn. auto. }
  succeeds ran as [[z new]|] moved. intros none. apply (move_onward moved here pending).
  intros (j & later & there & still). set (next := match tracked with Some _ => _ | None => _ end) in *.
  assert (same' : tracks next z) by (subst next; destruct same as [-> | ->]; [now left|right; now rewrite moved]).
  refine (IH _ _ _ (if is_jump m then _ else _) j ran same' there _ _).
  2: { intros (last & latest & rest). apply none. exists last. split; [|exact rest].
       destruct (is_jump m), (existsb is_jump others); cbn [remain orb] in *; lia. }
  destruct (is_jump m); [exact (still_tracked same' still)|exact still].
Qed.

Definition is_paid (t : toll) (d : destination) (exit i j : nat) (y : context) (arguments : list term) : Prop :=
  match t with
  | Free => True
  | Falling cut rank => is_known y (falls cut rank arguments)
  | Staying => remain (locked d) i j /\ j <= exit
  | Barred => False
  end.

(** From time [i] on, the thread cannot enter [d] and pay its toll. *)
Definition closed (frame : valuation -> Prop) (exit i : nat) (d : destination) (t : toll) : Prop :=
  forall j arguments whys y, i <= j -> may_enter c (cut_point_of d) (kept_slots d) arguments whys y = true ->
    is_paid t d exit i j y arguments -> ~ reached frame y j.

Lemma closed_weaken {frame narrower : valuation -> Prop} {exit i j : nat} {labels : list destination}
    {tolls : list toll} :
  Forall2 (closed frame exit i) labels tolls -> i <= j -> (forall env, narrower env -> frame env) ->
  Forall2 (closed narrower exit j) labels tolls.
Proof.
  intros all later implied. induction all as [|d t labels tolls first _ IH]; constructor; [|exact IH].
  intros m arguments whys y latest enters paid here. apply (first m arguments whys y); [lia|exact enters| |].
  - destruct t; try exact paid. cbn [is_paid] in *. destruct (locked d); cbn [remain] in *; lia.
  - apply (reached_by here). intros rest held ghost knowing. apply (knows_reframe knowing); auto.
Qed.

Lemma closed_unlock {frame : valuation -> Prop} {exit i j : nat} {labels : list destination} {tolls : list toll} :
  Forall2 (closed frame exit i) labels tolls -> i < j -> Forall2 (closed frame exit j) (unlock labels) tolls.
Proof.
  intros all later. induction all as [|d t labels tolls first _ IH]; constructor; [|exact IH].
  intros m arguments whys y latest enters paid. apply (first m arguments whys y); [lia|exact enters|].
  destruct t; try exact paid. cbn [is_paid locked remain] in *. destruct (locked d); cbn [remain]; lia.
Qed.

Lemma closed_bar {frame : valuation -> Prop} {exit i : nat} {labels : list destination} {tolls : list toll}
    (other : nat) :
  Forall2 (closed frame exit i) labels tolls -> Forall2 (closed frame other i) labels (bar tolls).
Proof. induction 1 as [|d t labels tolls first _ IH]; constructor; [|exact IH]. destruct t; exact first || easy. Qed.

Lemma closed_nth {frame : valuation -> Prop} {exit i : nat} {labels : list destination} {tolls : list toll}
    {d : destination} :
  Forall2 (closed frame exit i) labels tolls ->
  forall {depth}, nth_error labels depth = Some d -> closed frame exit i d (nth depth tolls Barred).
Proof.
  induction 1 as [|e t labels tolls first _ IH]; intros [|depth]; cbn [nth_error nth]; auto; now intros [= <-].
Qed.

Definition is_never_reached (s : script) : Prop :=
  forall labels x found more, run_script k c o claimed s labels x found = Some more ->
  forall tolls shown tracked within, ranked k c o claimed ranks waiting s tolls shown tracked within = true ->
  tracks tracked x -> is_known x shown ->
  forall frame exit i, Forall2 (closed frame exit i) labels tolls -> yet_to_leave within exit i -> ~ reached frame x i.

Section Label.
Context {j : cut_point} {x : context} {body : script} {labels : list destination} {found more : list summary}.
Context {origin : valuation} {old_rest : block} {old_held : PositiveMap.t Z} {old_ghost : slot -> Z}.
Context {tracked : option context}.
Hypothesis scoped : well_scoped j x = true.
Hypothesis declared : forall env, agree (next_symbol x) origin env -> fits env x old_rest old_held old_ghost.
Hypothesis ran :
  run_script k c o claimed body (Destination j (kept_by j x) true :: labels) (inside k j x) found = Some more.
Hypothesis in_body : is_never_reached body.
Hypothesis same : tracks tracked (inside k j x).

Let inherits : valuation -> Prop := agree (next_symbol x) origin.

Lemma entering {arguments : list term} {whys : list evidence} {y : context} {m : nat} :
  may_enter c j (kept_by j x) arguments whys y = true -> reached inherits y m -> reached inherits (inside k j x) m.
Proof.
  intros enters here. apply (reached_by here). intros rest held ghost (env & inherited & fitting)%knows_witness.
  exact (enter_right scoped declared enters inherited fitting).
Qed.

(** By induction on the time that is left until the thread leaves the loop. *)
Lemma waiting_ends {tolls : list toll} {blocks : loop} {exit i : nat} :
  ranked k c o claimed ranks waiting body (Staying :: tolls) one tracked (Some blocks) = true ->
  Forall2 (closed inherits exit i) labels tolls -> yet_to_leave (Some blocks) exit i ->
  forall m, i <= m <= exit -> ~ reached inherits (inside k j x) m.
Proof.
  intros checked outer pending m. remember (exit - m) as left eqn:remains. revert m remains.
  induction left as [left IH] using lt_wf_ind. intros m -> [later early].
  apply (in_body _ _ _ _ ran _ _ _ _ checked same (one_is_known _) inherits exit).
  - constructor; [|now apply (closed_weaken outer)]. intros next arguments whys y _ enters [latest still] here.
    cbn in latest. apply (IH (exit - next)) with (m := next); try lia. exact (entering enters here).
  - intros all is_in. split; [exact early|now apply pending].
Qed.

Lemma rank_scoped : all_vars (fun s => (s <? symbol_limit j)%positive) (rank_of ranks j) = true.
Proof. unfold rank_of. now destruct (all_vars _ match find _ _ with Some _ => _ | None => _ end) eqn:closed. Qed.

(** By induction on the rank with which the thread enters. *)
Lemma counting_ends {tolls : list toll} {exit i : nat} :
  ranked k c o claimed ranks waiting body (Falling j (rank_of ranks j) :: tolls) one tracked None = true ->
  Forall2 (closed inherits exit i) labels tolls ->
  forall m arguments whys y, i <= m -> may_enter c j (kept_by j x) arguments whys y = true -> ~ reached inherits y m.
Proof.
  intros checked outer. pose proof rank_scoped as closed_rank. set (rank := rank_of ranks j) in *.
  enough (by_rank : forall bound m arguments whys y env rest held, i <= m ->
            may_enter c j (kept_by j x) arguments whys y = true -> state_at m = State rest held Running ->
            inherits env -> fits env y rest held (ghost_at m) ->
            ~ (eval L env (with_arguments j arguments rank) < Z.of_nat bound - 1)%Z).
  { intros m arguments whys y later enters (rest & held & is_at & (env & inherited & fitting)%knows_witness).
    apply (by_rank (Z.to_nat (eval L env (with_arguments j arguments rank) + 2)) _ _ _ _ _ _ _ later enters is_at
                   inherited fitting). lia. }
  induction bound as [bound IH] using lt_wf_ind.
  intros m arguments whys y env rest held later enters is_at inherited fitting small.
  set (n := eval L env (with_arguments j arguments rank)) in *.
  apply (in_body _ _ _ _ ran _ _ _ _ checked same (one_is_known _)
                 (fun other => inherits other /\ eval L other rank = n) exit m); [|discriminate|].
  - constructor; [|now apply (closed_weaken outer)].
    intros next values because z latest again paid
      (code & locals & is_there & (other & [framed was] & fits_z)%knows_witness).
    destruct (proj1 (holds_And _ _ _ _) (paid _ _ _ _ fits_z)) as [natural%holds_AtMost lower%holds_Less].
    cbn [eval zero] in natural.
    refine (IH (bound - 1) _ next _ _ _ _ _ _ _ again is_there framed fits_z _); lia.
  - exists rest, held. split; [exact is_at|].
    apply (knows_reframe (enter_exactly scoped declared enters inherited fitting)); [reflexivity|].
    intros other [framed agreeing] fits_other. split; [split; [exact framed|]|exact fits_other].
    unfold n. rewrite eval_with_arguments. symmetry. apply (eval_agree _ _ _ _ _ closed_rank).
    intros s low%Pos.ltb_lt. auto.
Qed.
End Label.

Lemma label_never_reached (j : cut_point) (body next : script) :
  is_never_reached body -> is_never_reached next -> is_never_reached (Label j body next).
Proof.
  intros in_body in_next labels x found more ran tolls shown tracked within checked same _ frame exit i all pending.
  cbn [run_script ranked] in ran, checked. succeeds ran as [|] scoped. succeeds ran as [some|] ran_next.
  intros (rest & held & is_at & origin & always). set (inherits := agree (next_symbol x) origin).
  pose proof (fun env agreeing => proj2 (always env agreeing)) as declared.
  assert (outer : Forall2 (closed inherits exit i) labels tolls) by (apply (closed_weaken all (le_n _)), always).
  assert (here : reached inherits x i).
  { exists rest, held. split; [exact is_at|]. exists origin. auto. }
  pose proof (tracks_map (inside k j) same) as same_inside.
  assert (suffices : forall t, ranked k c o claimed ranks waiting next (t :: tolls) one tracked within = true ->
                               ~ closed inherits exit i (Destination j (kept_by j x) false) t).
  { intros t ranked_next first.
    exact (in_next _ _ _ _ ran_next _ _ _ _ ranked_next same (one_is_known _) _ _ _ (Forall2_cons _ _ first outer)
                   pending here). }
  destruct still_in as [blocks|] eqn:still; [|destruct find as [blocks|] eqn:waits];
    apply andb_prop in checked as [ranked_next ranked_body]; apply (suffices _ ranked_next);
    intros m arguments whys y later enters paid.
  - apply still_in_some in still as [-> _]. intros there%(entering scoped declared enters).
    exact (waiting_ends scoped declared ran in_body same_inside ranked_body outer pending m
             (conj later (proj2 paid)) there).
  - intros there%(entering scoped declared enters). apply (leaves_each blocks m (proj1 (find_some _ _ waits))).
    intros [out leaves].
    refine (waiting_ends scoped declared ran in_body same_inside ranked_body _ leaves m _ there).
    + now apply (closed_weaken (closed_bar out outer)).
    + split; [apply le_n|now apply (leaves blocks)].
  - exact (counting_ends scoped declared ran in_body same_inside ranked_body outer _ _ _ _ later enters).
Qed.

Theorem ranked_never_reached (s : script) : is_never_reached s.
Proof.
  induction s as [moves next IH|yes IHyes no IHno|t yes IHyes no IHno|why| |j body IHbody next IHnext
                 |depth arguments whys];
    [| | | | |now apply label_never_reached|];
    intros labels x found more ran tolls shown tracked within checked same known frame exit i all pending here;
    cbn [run_script ranked] in ran, checked.
  - succeeds ran as [[y some]|] moved. apply (moves_onward moved same here pending).
    destruct follow as [after still]. intros (j & later & there & same_after & pending_after).
    refine (IH _ _ _ _ ran _ _ _ _ checked same_after (last_fact_known moved) _ _ _ _ pending_after there).
    destruct existsb; [now apply (closed_unlock all)|now apply (closed_weaken all)].
  - succeeds ran as [last|] at_end. destruct last as [|condition if_yes if_no| |]; try discriminate.
    succeeds ran as [t|] tested. succeeds ran as [some|] ran_yes. apply andb_prop in checked as [for_yes for_no].
    destruct (fork_onward at_end tested here pending) as [taken onward]. apply onward.
    intros (j & later & there & still).
    set (y := assume _ _) in there, still.
    assert (same_after : tracks match tracked with Some before => side k c taken before | None => None end y).
    { destruct same as [-> | ->]; [now left|right]. unfold side. now rewrite at_end, tested. }
    apply (still_tracked same_after) in still. pose proof (closed_unlock all later) as unlocked. destruct taken.
    + exact (IHyes _ _ _ _ ran_yes _ _ _ _ for_yes same_after (one_is_known _) _ _ _ unlocked still there).
    + exact (IHno _ _ _ _ ran _ _ _ _ for_no same_after (one_is_known _) _ _ _ unlocked still there).
  - succeeds ran as [|] scoped. succeeds ran as [some|] ran_yes. apply andb_prop in checked as [for_yes for_no].
    destruct here as (rest & held & is_at & knowing). destruct (knows_value knowing t scoped) as [number valued].
    assert (there : reached frame (assume (if truthy number then t else simplify (Not t)) x) i).
    { exists rest, held. split; [exact is_at|]. apply (knows_reframe valued); [reflexivity|].
      intros env [framed <-] fitting. auto using fits_test. }
    destruct (truthy number).
    + exact (IHyes _ _ _ _ ran_yes _ _ _ _ for_yes (tracks_map _ same) (one_is_known _) _ _ _ all pending there).
    + exact (IHno _ _ _ _ ran _ _ _ _ for_no (tracks_map _ same) (one_is_known _) _ _ _ all pending there).
  - succeeds ran as [|] proved. destruct here as (rest & held & _ & (env & _ & fitting)%knows_witness).
    now destruct (justified_holds fitting proved).
  - succeeds ran as [last|] at_end. destruct (reached_terminator at_end here) as (held & is_at & _).
    apply (goes_on i). intros (j & reply & l & _ & _ & steps & _). rewrite is_at in steps. apply (never_stops j).
    destruct last; try discriminate; now injection steps as _ <-.
  - succeeds ran as [d|] labelled. succeeds ran as [|] enters. apply andb_prop in enters as [open%negb_true_iff enters].
    refine (closed_nth all labelled i _ _ _ (le_n _) enters _ here). destruct (nth depth tolls Barred); try easy.
    + intros env rest held ghost fitting%known. apply term_eqb_eq in checked. unfold holds in *.
      now rewrite <- eval_simplify, <- checked, eval_simplify.
    + destruct within as [blocks|]; [|discriminate]. split; [rewrite open; apply le_n|now apply (pending blocks)].
Qed.

Theorem ranks_leave_no_trace (all : list summary) :
  summarise k c o claimed = Some all -> check_ranks k c o claimed ranks waiting = true -> launched L me ->
  state_at 0 = start k -> ghost_at 0 = (fun _ => 0%Z) -> False.
Proof.
  unfold summarise. destruct run_script as [found|] eqn:ran; [|discriminate].
  intros _ [_ checked]%andb_prop exists_me starts blank.
  refine (ranked_never_reached _ _ _ _ _ ran _ _ _ _ checked _ (one_is_known _) (fun _ => True) 0 0
            (Forall2_nil _) _ _).
  - destruct waiting; [now left|now right].
  - discriminate.
  - do 2 eexists. split; [exact starts|]. rewrite blank. exact (initially_known exists_me).
Qed.
End Ranking.
