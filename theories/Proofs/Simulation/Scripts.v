(** * A script that checks accounts for every step of a thread
    Not trusted. Loops are handled by induction on the number of steps: a cut point's body may rely on
    that cut point only for fewer steps, which is what its lock enforces. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Instructions CutPoints.
Import ListNotations.

Section Scripts.
Context {view : viewpoint}.
Variable all : list summary.

Lemma run_moves_keeps {moves : list move} :
  forall {x y found more}, run_moves k c o claimed moves x found = Some (y, more) -> incl more all -> incl found all.
Proof.
  induction moves as [|m others IH]; cbn [run_moves]; intros x y found more ran listed; [now injection ran as _ ->|].
  succeeds ran as [[z new]|] moved. apply (incl_app_inv new), (IH _ _ _ _ ran listed).
Qed.

Lemma run_script_keeps {s : script} :
  forall {labels x found more}, run_script k c o claimed s labels x found = Some more -> incl more all ->
    incl found all.
Proof.
  induction s; cbn [run_script]; intros labels x found more ran listed;
    repeat match type of ran with match ?first with _ => _ end = _ => destruct first eqn:?; try discriminate ran end;
    eauto using run_moves_keeps; injection ran as <-; try exact listed. now apply incl_cons_inv in listed.
Qed.

Lemma secures_by {frame : valuation -> Prop} {x y : context} {n : nat} :
  secures all frame y n -> (forall rest held ghost, knows frame x rest held ghost -> knows frame y rest held ghost) ->
  secures all frame x n.
Proof. unfold secures. auto. Qed.

Lemma secures_assuming {frame : valuation -> Prop} {x : context} {fact : term} {n : nat} :
  secures all frame (assume fact x) n -> (forall env rest held ghost, fits env x rest held ghost -> holds L env fact) ->
  secures all frame x n.
Proof.
  intros secure true_fact. apply (secures_by secure). intros rest held ghost knowing.
  apply (knows_next knowing); [reflexivity|]. eauto using fits_assume.
Qed.

Lemma secures_terminator {frame : valuation -> Prop} {x : context} {last : terminator} (n : nat) :
  terminator_of x = Some last ->
  (forall m held ghost, m < n -> knows frame x (Block [] last) held ghost ->
     let s := State (Block [] last) held Running in
     accounted all s ghost (fst (run_terminator k L me s)) /\
     safe all m (snd (run_terminator k L me s))
       (observe k o L peer_lane s (Event me 0 (fst (run_terminator k L me s))) ghost)) ->
  secures all frame x n.
Proof.
  unfold terminator_of. intros at_end onward rest held ghost knowing. destruct n as [|n]; [exact I|].
  destruct (knows_witness knowing) as (env & _ & fitting). rewrite (fits_todo fitting) in at_end.
  destruct rest as [[|] ?]; [|discriminate]. injection at_end as ->. specialize (onward n held ghost (le_n _) knowing).
  destruct last; intros reply l next [= <- <-];
    (split; [|intros _ _; split; [split; [exact I|discriminate]|intros _ _]]); apply onward.
Qed.

Lemma fits_go_to {env : valuation} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z}
    (index : nat) :
  fits env x rest held ghost -> fits env (go_to k index x) (block_at k index) held ghost.
Proof. intros fitting. apply (fits_with_todo fitting). congruence. Qed.

Lemma jump_right {frame : valuation -> Prop} {x y : context} (n : nat) :
  jump k c x = Some y -> (forall m, m < n -> secures all frame y m) -> secures all frame x n.
Proof.
  unfold jump. intros ran onward. succeeds ran as [last|] at_end. apply (secures_terminator n at_end).
  intros m held ghost fewer knowing. destruct last as [index|condition yes no| |]; try discriminate;
    (split; [exact I|]); apply (onward m fewer).
  - injection ran as <-. apply (knows_next knowing); [reflexivity|]. intros env _. apply fits_go_to.
  - succeeds ran as [t|] known. destruct t; try discriminate. injection ran as <-.
    apply (knows_next knowing); [reflexivity|]. intros env _ fitting. cbn [values].
    rewrite <- (operand_right fitting _ _ known). apply (fits_go_to _ fitting).
Qed.

(** [m] steps remain of [n], after a stretch that takes one at least if it [must_step]. *)
Definition remain (must_step : bool) (m n : nat) : Prop := if must_step then m < n else m <= n.

Lemma run_move_right {frame : valuation -> Prop} {next : move} {x y : context} {new : list summary} (n : nat) :
  run_move k c o claimed next x = Some (y, new) -> incl new all ->
  (forall m, remain (is_jump next) m n -> secures all frame y m) -> secures all frame x n.
Proof.
  intros ran listed onward.
  destruct next as [checks how|focus why checks how| |fact why|into fresh|into|s value why|fresh value];
    cbn [run_move is_jump remain] in *.
  1, 2: apply (run_step_right all n ran listed); auto using Nat.lt_le_incl.
  { succeeds ran as [z|] jumped. injection ran as -> _. exact (jump_right n jumped onward). }
  all: specialize (onward n (le_n n)).
  - succeeds ran as [|] proved. injection ran as <- _. apply andb_prop in proved as [_ proved].
    apply (secures_assuming onward). intros env rest held ghost fitting. exact (justified_holds fitting proved).
  - succeeds ran as [|] local. succeeds ran as [z|] named. injection ran as -> _.
    apply (secures_by onward). intros rest held ghost knowing. destruct (knows_witness knowing) as (env & _ & fitting).
    now apply (name_local_right knowing held named (fits_typed fitting)).
  - succeeds ran as [t|] known. injection ran as <- _. apply (secures_assuming onward).
    intros env rest held ghost fitting.
    apply holds_simplify, holds_Fits. rewrite (local_term_right fitting _ _ known). apply fitting.
  - succeeds ran as [t|] known. succeeds ran as [|] proved. injection ran as <- _.
    apply andb_prop in proved as [_ proved].
    apply (secures_by onward). intros rest held ghost knowing. apply (knows_next knowing); [reflexivity|].
    intros env _ fitting.
    apply (fits_with_slots fitting); [apply fitting|].
    apply (update_right (fits_slots fitting) s (Some value)); [reflexivity|].
    intros u [= <-]. apply (justified_holds fitting), holds_Equal in proved as <-.
    exact (lookup_right (fits_slots fitting) _ _ known).
  - succeeds ran as [|] scoped. succeeds ran as [z|] declared. injection ran as <- _.
    apply (secures_by onward). intros rest held ghost knowing.
    destruct (knows_value knowing value scoped) as [number valued].
    apply (knows_reframe (knows_declare valued number declared)); [reflexivity|].
    intros env [[framed <-] named] fitting.
    split; [exact framed|]. now apply fits_assume, holds_Equal.
Qed.

Lemma run_moves_right {frame : valuation -> Prop} {moves : list move} {y : context} {more : list summary} :
  forall {x found} n, run_moves k c o claimed moves x found = Some (y, more) -> incl more all ->
  (forall m, remain (existsb is_jump moves) m n -> secures all frame y m) -> secures all frame x n.
Proof.
  induction moves as [|next others IH]; cbn [run_moves existsb]; intros x found n ran listed onward.
  { injection ran as -> _. apply onward, le_n. }
  succeeds ran as [[z new]|] moved.
  apply (run_move_right n moved); [apply (incl_app_inv new found), (run_moves_keeps ran listed)|].
  intros m first. apply (IH _ _ m ran listed). intros last second. apply onward.
  destruct (is_jump next), (existsb is_jump others); cbn [remain orb] in *; lia.
Qed.

(** A thread that may enter [d] is safe for [n] steps, or for fewer if [d] is locked. *)
Definition reliable (frame : valuation -> Prop) (n : nat) (d : destination) : Prop :=
  forall m arguments whys y,
    remain (locked d) m n -> may_enter c (cut_point_of d) (kept_slots d) arguments whys y = true ->
  secures all frame y m.

Lemma reliable_weaken {frame narrower : valuation -> Prop} {n m : nat} {labels : list destination} :
  Forall (reliable frame n) labels -> m <= n -> (forall env, narrower env -> frame env) ->
  Forall (reliable narrower m) labels.
Proof.
  intros trusty fewer implied. revert trusty. apply Forall_impl.
  intros d trusty last arguments whys y remaining enters rest held ghost knowing.
  refine (trusty last _ _ _ _ enters _ _ _ _);
    [destruct (locked d); cbn [remain] in *; lia|apply (knows_reframe knowing); auto].
Qed.

Lemma reliable_unlock {frame : valuation -> Prop} {n m : nat} {labels : list destination} :
  Forall (reliable frame n) labels -> m < n -> Forall (reliable frame m) (unlock labels).
Proof.
  intros trusty fewer. apply Forall_map. revert trusty. apply Forall_impl.
  intros d trusty last arguments whys y remaining.
  apply trusty. destruct (locked d); cbn [remain locked] in *; lia.
Qed.

Lemma fits_test {env : valuation} {x : context} {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z} (t : term) :
  fits env x rest held ghost ->
  fits env (assume (if truthy (eval L env t) then t else simplify (Not t)) x) rest held ghost.
Proof.
  intros fitting. apply (fits_assume fitting). destruct truthy eqn:outcome; [now apply holds_truthy|].
  apply holds_simplify, holds_Not. now rewrite holds_truthy, outcome.
Qed.

Theorem run_script_right (s : script) :
  forall labels x found more, run_script k c o claimed s labels x found = Some more -> incl more all ->
  forall frame n, Forall (reliable frame n) labels -> secures all frame x n.
Proof.
  induction s as [moves next IH|yes IHyes no IHno|t yes IHyes no IHno|why|
                  |j body IHbody next IHnext|depth arguments whys];
    cbn [run_script]; intros labels x found more ran listed frame n trusty.
  - succeeds ran as [[y some]|] moved. apply (run_moves_right n moved (run_script_keeps ran listed)).
    intros m remaining. apply (IH _ _ _ _ ran listed).
    destruct existsb; [now apply (reliable_unlock trusty)|now apply (reliable_weaken trusty)].
  - succeeds ran as [last|] at_end. destruct last as [|condition if_yes if_no| |]; try discriminate.
    succeeds ran as [t|] known. succeeds ran as [some|] ran_yes. apply (secures_terminator n at_end).
    intros m held ghost fewer knowing. split; [exact I|]. pose proof (reliable_unlock trusty fewer) as unlocked.
    cbn [run_terminator code ending values fst snd]. destruct truthy eqn:outcome;
      [apply (IHyes _ _ _ _ ran_yes (run_script_keeps ran listed) _ _ unlocked)|apply
        (IHno _ _ _ _ ran listed _ _ unlocked)];
      (apply (knows_next knowing); [reflexivity|]); intros env _ fitting;
      pose proof (fun index => fits_test t (fits_go_to index fitting)) as tested;
      rewrite (operand_right fitting _ _ known), outcome in tested; apply tested.
  - succeeds ran as [|] scoped. succeeds ran as [some|] ran_yes. intros rest held ghost knowing.
    destruct (knows_value knowing t scoped) as [number valued].
    assert (tested : knows frame (assume (if truthy number then t else simplify (Not t)) x) rest held ghost).
    { apply (knows_reframe valued); [reflexivity|]. intros env [framed <-] fitting. auto using fits_test. }
    destruct (truthy number); [exact (IHyes _ _ _ _ ran_yes (run_script_keeps ran listed) _ _ trusty _ _ _ tested)|].
    exact (IHno _ _ _ _ ran listed _ _ trusty _ _ _ tested).
  - succeeds ran as [|] proved. intros rest held ghost (env & _ & fitting)%knows_witness.
    now destruct (justified_holds fitting proved).
  - succeeds ran as [last|] at_end. apply (secures_terminator n at_end).
    intros m held ghost _ (env & _ & fitting)%knows_witness s.
    destruct last as [| | |p]; try discriminate; (split; [|apply stopped_safe]).
    + injection ran as <-. apply (summarised_by all (d := Ends) (asked := None) (s := s) _ eq_refl fitting);
        [|reflexivity|exact I].
      intros only [<-|[]]. apply listed, in_eq.
    + succeeds ran as [|] unclaimed. now apply negb_true_iff.
  - succeeds ran as [|] scoped. succeeds ran as [some|] ran_next. intros rest held ghost [origin always].
    set (inherits := agree (next_symbol x) origin).
    assert (outer : forall m, m <= n -> Forall (reliable inherits m) labels).
    { intros m fewer. apply (reliable_weaken trusty fewer). apply always. }
    assert (enterable : forall m, m <= n -> forall arguments whys y,
                        may_enter c j (kept_by j x) arguments whys y = true -> secures all inherits y m).
    { induction m as [m IH] using lt_wf_ind. intros fewer arguments whys y enters now_rest now_held now_ghost knowing.
      destruct (knows_witness knowing) as (env & inherited & fitting). apply (IHbody _ _ _ _ ran listed inherits).
      - constructor; [|auto]. intros last others because z remaining. apply IH; [exact remaining|]. cbn in remaining.
        lia.
      - exact (enter_right scoped (fun other agreeing => proj2 (always other agreeing)) enters inherited fitting). }
    apply (IHnext _ _ _ _ ran_next (run_script_keeps ran listed) inherits).
    + constructor; [|auto]. intros m arguments whys y remaining. now apply enterable.
    + exists origin. intros env agreeing. split; [exact agreeing|now apply always].
  - succeeds ran as [d|] labelled. succeeds ran as [|] enters. apply andb_prop in enters as [open%negb_true_iff enters].
    rewrite Forall_forall in trusty. refine (trusty d (nth_error_In _ _ labelled) n _ _ _ _ enters). rewrite open.
    apply le_n.
Qed.

Lemma initially_known :
  launched L me -> knows (fun _ => True) (initial_context k c o) (block_at k 0) (PositiveMap.empty Z) (fun _ => 0%Z).
Proof.
  intros exists_me. unfold knows, initial_context. rewrite assume_all_next_symbol. cbn [next_symbol].
  exists (fun s => match s with 7 => peer_lane | 8 => watched_in | 9 => watched_at | 10 => Z.b2z wrote
           | _ => read me (PositiveMap.empty Z) s end%positive).
  intros env agreeing. split; [exact I|].
  assert (unset : forall y, (7 <= y)%positive -> read me (PositiveMap.empty Z) y = 0%Z).
  { intros y local. now rewrite read_local, PositiveMap.gempty. }
  apply fits_assume_all; [split|]; cbn [todo entered slots].
  - split; try now rewrite <- agreeing. intros held y position. rewrite <- agreeing by (unfold first_free_symbol; lia).
    now destruct (position_cases y position) as [->|[->|[->|[->|[->| ->]]]]].
  - reflexivity.
  - congruence.
  - intros n. unfold fact_of. cbn [facts]. now rewrite PositiveMap.gempty.
  - intros y. unfold type_of. destruct (Pos.ltb_spec y 7) as [|local]; [exact I|]. rewrite (unset y local).
    now destruct nth.
  - intros s t [(other & [= -> <-] & _)%in_map_iff kept%negb_true_iff]%filter_In.
    destruct s as [y| | | | | |]; try reflexivity.
    symmetry. now apply unset, Pos.ltb_ge.
  - unfold initial_facts. cbn [map app].
    repeat (apply Forall_cons; [rewrite ?(holds_pin is_allowed); apply holds_Within; cbn [eval zero];
                                rewrite <- agreeing by reflexivity|]);
      [apply exists_me..|apply peer_in_warp|constructor].
Qed.

Theorem summarise_safe :
  summarise k c o claimed = Some all -> launched L me -> forall n, safe all n (start k) (fun _ => 0%Z).
Proof.
  unfold summarise. destruct run_script as [found|] eqn:ran; [|discriminate]. intros [= reversed] exists_me n.
  refine (run_script_right _ _ _ _ _ ran _ _ n (Forall_nil _) _ _ _ (initially_known exists_me)).
  intros s listed. rewrite <- reversed. unfold rev'. now rewrite <- rev_alt, <- in_rev.
Qed.
End Scripts.
